from s2s_host._cli import main

if __name__ == "__main__":
    main()
