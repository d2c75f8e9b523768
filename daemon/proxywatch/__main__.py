from proxywatch.cli.main import main

main()
