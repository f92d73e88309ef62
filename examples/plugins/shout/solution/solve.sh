echo 'tr a-z A-Z' > shout.sh
