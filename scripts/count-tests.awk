# Totals the output of CMocka programs, each followed by "== NAME: exit status N". Exits 1 unless all went well.
# A program that dies, or leaks, without a failed test counts as one failure.

/\[ RUN      \]/ { running = 1 }
/\[       OK \]/ { passed++; running = 0 }
/\[  SKIPPED \]/ && running { skipped++; running = 0 }
/\[  FAILED  \]/ && running { failed_here++; running = 0; print "failed: " $NF }

/^== .*: exit status [0-9]+/ {
    if ($5 != 0 || running) {
        print "failed: " $2 " exit status " $5
        if (!failed_here) failed_here = 1
    }
    failed += failed_here
    failed_here = running = 0
}

END {
    printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped
    exit failed > 0 || passed + skipped == 0
}
