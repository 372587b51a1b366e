#include "attach/preflight.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/memory.h"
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

/* Reads the hsperfdata file. It counts as empty until the JVM has marked it as ready, at the end of startup. */
static Text read_counters(const Target *target, char bytes[LARGEST_FILE]) {
    enum { IS_ACCESSIBLE = 7 };
    size_t size = *target->counters ? read_target_file(target, target->counters, bytes) : 0;
    return (Text){bytes, size > IS_ACCESSIBLE && bytes[IS_ACCESSIBLE] ? size : 0};
}

bool preflight_jvm_has_started(const Target *target) {
    char *bytes = memory_allocate(LARGEST_FILE);
    bool has_started = bytes && read_counters(target, bytes).size > 0;
    memory_free(bytes, LARGEST_FILE);
    return has_started;
}

/* A string counter; empty if there is none. The four bytes before a counter's name hold the offset from
 * its entry to its value. */
static Text counter_text(Text counters, const char *name) {
    enum { ENTRY_HEADER = 20 };
    const char *found = memmem(counters.data, counters.size, name, strlen(name) + 1);
    uint32_t distance;
    if (!found || found - counters.data < ENTRY_HEADER) {
        return text_of("");
    }
    memcpy(&distance, found - sizeof distance, sizeof distance);
    size_t value = (size_t)(found - counters.data) - ENTRY_HEADER + distance;
    return value < counters.size
               ? (Text){counters.data + value, strnlen(counters.data + value, counters.size - value)}
               : text_of("");
}

static bool mentions(Text options, const char *option) {
    return memmem(options.data, options.size, option, strlen(option)) != NULL;
}

/* The JVM keeps only the first 1,023 characters of its options there. */
static bool may_have_reduced_signals(Text counters) {
    enum { LONGEST_OPTIONS = 1000 };
    Text options = counter_text(counters, "java.rt.vmArgs");
    return options.size > LONGEST_OPTIONS || mentions(options, "-Xrs") ||
           mentions(options, "+ReduceSignalUsage");
}

/* From JDK 26 a long name is cut in its middle. */
static bool has_dispatcher(const Target *target) {
    return target_has_thread(target, "Signal Dispatch") || target_has_thread(target, "Signal ..atcher");
}

/* Where /proc does not tell, the JVM's thread for signals does, once the JVM has started. Early JDK 8 does not
 * name its threads, and there its options decide. */
bool preflight_catches_quit(const Target *target) {
    if (!target->hides_signals) {
        return target->catches_quit;
    }
    char *bytes = memory_allocate(LARGEST_FILE);
    Text counters = bytes ? read_counters(target, bytes) : text_of("");
    bool catches = target_has_thread(target, "VM Thread")
                       ? has_dispatcher(target) && (counters.size || !*target->counters)
                       : counters.size && !may_have_reduced_signals(counters);
    memory_free(bytes, LARGEST_FILE);
    return catches;
}

/* A search of the JVM's options for the last mention of DisableAttachMechanism. */
typedef struct {
    const Target *target;
    bool is_disabled;
    char text[LARGEST_FILE];                     /* its environment or command line */
    char files[DEEPEST_INCLUSION][LARGEST_FILE]; /* the option files that are being read, by depth */
} OptionScan;

static void scan_options(OptionScan *scan, char *text, unsigned depth);

static void scan_option(OptionScan *scan, const char *option, unsigned depth) {
    static const char *const inclusions[] = {"@", "-XX:Flags=", "-XX:VMOptionsFile="};
    const char *flag = text_starts_with(text_of(option), "-XX:") ? option + strlen("-XX:") : option;
    if (*flag && strcmp(flag + 1, "DisableAttachMechanism") == 0) {
        scan->is_disabled = *flag == '+';
    }
    for (size_t i = 0; i < COUNT_OF(inclusions) && depth < DEEPEST_INCLUSION; i++) {
        if (text_starts_with(text_of(option), inclusions[i])) {
            read_target_file(scan->target, option + strlen(inclusions[i]), scan->files[depth]);
            scan_options(scan, scan->files[depth], depth + 1);
        }
    }
}

static void scan_options(OptionScan *scan, char *text, unsigned depth) {
    for (char *line; (line = strsep(&text, "\n"));) {
        for (const char *word; (word = strsep(&line, " \t\r\"'")) && *word != '#';) {
            scan_option(scan, word, depth);
        }
    }
}

static void scan_variable(OptionScan *scan, const char *name) {
    char *text = scan->text;
    size_t size = file_read_text(text, LARGEST_FILE, "/proc/%d/environ", scan->target->pid);
    for (char *variable = text; variable < text + size; variable += strlen(variable) + 1) {
        if (text_starts_with(text_of(variable), name)) {
            scan_options(scan, variable + strlen(name), 0);
            return;
        }
    }
}

/* In the order in which the JVM takes them. */
static bool options_disable_attach(OptionScan *scan) {
    scan_variable(scan, "JAVA_TOOL_OPTIONS=");
    scan_variable(scan, "JDK_JAVA_OPTIONS=");
    char *text = scan->text;
    size_t size = file_read_text(text, LARGEST_FILE, "/proc/%d/cmdline", scan->target->pid);
    for (const char *word = text + strlen(text) + 1;
         word < text + size && strcmp(word, scan->target->main) != 0; word += strlen(word) + 1) {
        scan_option(scan, word + (text_starts_with(text_of(word), "-J") ? 2 : 0), 0);
    }
    scan_variable(scan, "_JAVA_OPTIONS=");
    return scan->is_disabled;
}

bool preflight_attach_is_disabled(const Target *target) {
    OptionScan *scan = memory_allocate(sizeof *scan);
    if (!scan) {
        return false;
    }
    scan->target = target;
    Text can_attach = counter_text(read_counters(target, scan->text), "sun.rt.jvmCapabilities");
    bool is_disabled = can_attach.size ? *can_attach.data == '0' : options_disable_attach(scan);
    memory_free(scan, sizeof *scan);
    return is_disabled;
}
