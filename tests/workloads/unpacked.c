/* The native half of Unpacked.java. One function is exported, and one is named only in the file. */
static volatile long sink;

__attribute__((noinline)) static void match_privately(void) {
    for (long i = 0; i < 1000000; i++) {
        sink += i;
    }
}

void Java_Unpacked_squeeze(void) {
    match_privately();
    sink++;
}
