from svmd.cli import main

main()
