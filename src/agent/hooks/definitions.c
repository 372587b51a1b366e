#include "agent/hooks/definitions.h"

#include <dlfcn.h>

Address definition_find(const char *name) {
    Address found = (Address)dlsym(RTLD_DEFAULT, name);
    if (!found) {
        dlerror(); /* or the thread's next check would find our failure */
    }
    return found;
}

Address definition_find_beside(const char *name, Address beside) {
    Address found = definition_find(name);
    Dl_info one, other;
    bool is_beside = found && beside && dladdr((void *)found, &one) && dladdr((void *)beside, &other) &&
                     one.dli_fbase == other.dli_fbase;
    return is_beside ? found : 0;
}

Address definition_of_allocator(void) {
    return definition_find("malloc");
}

Address definition_of_c_library(void) {
    return definition_find("getopt_long_only");
}
