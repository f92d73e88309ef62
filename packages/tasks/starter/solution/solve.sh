#!/bin/bash
# Turns a fresh workspace into one that passes. Files beside this one are in $EVAL_SOLUTION_DIR.
cat > sum.sh << 'END'
#!/bin/sh
total=0
while read -r number; do total=$((total + number)); done
echo "$total"
END
