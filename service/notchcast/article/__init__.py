"""The article's experiments, with its figures beside ours. See docs/results/article.md."""
