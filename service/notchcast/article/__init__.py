"""The article's experiments, with its published figures beside ours. See docs/article.md."""
