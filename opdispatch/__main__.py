from opdispatch.cli import main

main()
