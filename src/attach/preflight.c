#include "attach/preflight.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "os/file.h"

enum { LARGEST_FILE = 256 * 1024, DEEPEST_INCLUSION = 3 };

/* The JVM chooses the path, so it may be that of a device or a pipe. */
static size_t read_target_file(const Target *target, const char *path, char *text) {
    char ours[PATH_MAX];
    struct stat status;
    snprintf(ours, sizeof ours, "/proc/%d/%s/%.*s", target->pid, *path == '/' ? "root" : "cwd", PATH_MAX - 32,
             path);
    *text = '\0';
    return stat(ours, &status) == 0 && S_ISREG(status.st_mode) ? file_read_text(text, LARGEST_FILE, "%s", ours)
                                                               : 0;
}

/* Empty until the JVM has marked the counters as ready, which it does when it has started. */
static Text read_counters(const Target *target) {
    enum { IS_ACCESSIBLE = 7 };
    static char bytes[LARGEST_FILE];
    size_t size = *target->counters ? read_target_file(target, target->counters, bytes) : 0;
    return (Text){bytes, size > IS_ACCESSIBLE && bytes[IS_ACCESSIBLE] ? size : 0};
}

bool preflight_jvm_has_started(const Target *target) {
    return read_counters(target).size > 0;
}

/* The first character of a counter's text, or 0. Before the name is the distance from the entry to its value.
 */
static char counter_first_char(Text counters, const char *name) {
    enum { ENTRY_HEADER = 20 };
    const char *found = memmem(counters.data, counters.size, name, strlen(name) + 1);
    uint32_t distance;
    if (!found || found - counters.data < ENTRY_HEADER) {
        return 0;
    }
    memcpy(&distance, found - sizeof distance, sizeof distance);
    size_t value = (size_t)(found - counters.data) - ENTRY_HEADER + distance;
    return value < counters.size ? counters.data[value] : '\0';
}

static void scan_options(const Target *target, char *text, unsigned depth, bool *is_disabled);

static void scan_option(const Target *target, const char *option, unsigned depth, bool *is_disabled) {
    static const char *const inclusions[] = {"@", "-XX:Flags=", "-XX:VMOptionsFile="};
    static char files[DEEPEST_INCLUSION][LARGEST_FILE];
    const char *flag = text_starts_with(text_of(option), "-XX:") ? option + strlen("-XX:") : option;
    if (*flag && strcmp(flag + 1, "DisableAttachMechanism") == 0) {
        *is_disabled = *flag == '+';
    }
    for (size_t i = 0; i < COUNT_OF(inclusions) && depth < DEEPEST_INCLUSION; i++) {
        if (text_starts_with(text_of(option), inclusions[i])) {
            read_target_file(target, option + strlen(inclusions[i]), files[depth]);
            scan_options(target, files[depth], depth + 1, is_disabled);
        }
    }
}

static void scan_options(const Target *target, char *text, unsigned depth, bool *is_disabled) {
    for (char *line; (line = strsep(&text, "\n"));) {
        for (const char *word; (word = strsep(&line, " \t\r\"'")) && *word != '#';) {
            scan_option(target, word, depth, is_disabled);
        }
    }
}

static void scan_variable(const Target *target, const char *name, bool *is_disabled) {
    static char text[LARGEST_FILE];
    size_t size = file_read_text(text, sizeof text, "/proc/%d/environ", target->pid);
    for (char *variable = text; variable < text + size; variable += strlen(variable) + 1) {
        if (text_starts_with(text_of(variable), name)) {
            scan_options(target, variable + strlen(name), 0, is_disabled);
            return;
        }
    }
}

/* In the order in which the JVM takes them. */
static bool options_disable_attach(const Target *target) {
    static char text[LARGEST_FILE];
    bool is_disabled = false;
    scan_variable(target, "JAVA_TOOL_OPTIONS=", &is_disabled);
    scan_variable(target, "JDK_JAVA_OPTIONS=", &is_disabled);
    size_t size = file_read_text(text, sizeof text, "/proc/%d/cmdline", target->pid);
    for (const char *word = text + strlen(text) + 1; word < text + size && strcmp(word, target->main) != 0;
         word += strlen(word) + 1) {
        scan_option(target, word + (text_starts_with(text_of(word), "-J") ? 2 : 0), 0, &is_disabled);
    }
    scan_variable(target, "_JAVA_OPTIONS=", &is_disabled);
    return is_disabled;
}

bool preflight_attach_is_disabled(const Target *target) {
    char can_attach = counter_first_char(read_counters(target), "sun.rt.jvmCapabilities");
    return can_attach ? can_attach == '0' : options_disable_attach(target);
}
