from proxywatch.cli.app import main

main()
