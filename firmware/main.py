from s2s.boot import main

main()
