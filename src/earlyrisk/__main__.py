from earlyrisk.cli.main import main

main()
