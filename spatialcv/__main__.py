from spatialcv.cli import main

main()
