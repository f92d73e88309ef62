sh -c "COMMAND" || exit 77
