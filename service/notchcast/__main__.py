from notchcast.cli import main

main()
