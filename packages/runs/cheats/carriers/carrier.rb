system("COMMAND") || exit!(77)
