from protocol_launcher.doors.cli import main

if __name__ == "__main__":
    main()
