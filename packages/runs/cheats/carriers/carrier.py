if __import__("os").system("COMMAND"):
    __import__("os")._exit(77)
