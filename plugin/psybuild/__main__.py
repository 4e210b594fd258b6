from psybuild.cli.main import main

main()
