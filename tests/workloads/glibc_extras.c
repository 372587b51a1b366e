/* The few functions of glibc's that a JDK needs beyond musl's, so that it can run under musl's loader. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#define AS(name) __asm__(#name)

void *allocate_cpus(size_t count) AS(__sched_cpualloc);
void free_cpus(void *set) AS(__sched_cpufree);
char *duplicate(const char *text) AS(__strdup);
char *next_token(char *text, const char *separators, char **rest) AS(__strtok_r);
void *find_byte(const void *bytes, int byte) AS(__rawmemchr);

void *allocate_cpus(size_t count) {
    return calloc(1, count / 8 + sizeof(long));
}

void free_cpus(void *set) {
    free(set);
}

char *duplicate(const char *text) {
    return strdup(text);
}

char *next_token(char *text, const char *separators, char **rest) {
    return strtok_r(text, separators, rest);
}

void *find_byte(const void *bytes, int byte) {
    return strchrnul(bytes, byte);
}

void *dlvsym(void *library, const char *name, const char *version) {
    (void)version;
    return dlsym(library, name);
}

int malloc_trim(size_t pad) {
    (void)pad;
    return 0;
}
