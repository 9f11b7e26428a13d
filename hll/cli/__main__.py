from hll.cli import main

main()
