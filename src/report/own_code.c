/* Says which code was taken as the application's own, and names a blamed method. */
#include "base/unicode.h"
#include "report/report.h"

void own_code_write(const Profile *profile, Buffer *out) {
    const Ownership *ownership = &profile->ownership;
    if (*profile->options->mine) {
        return;
    }
    if (!interner_count(&ownership->packages)) {
        buffer_printf(
            out, "No code was recognised as yours, so all but the JDK's stands for it; --mine names it.\n");
        return;
    }
    for (uint32_t i = 1; i <= interner_count(&ownership->packages); i++) {
        Text package = interner_get(&ownership->packages, i);
        buffer_printf(out, i == 1 ? "Your code is taken to be " : ", ");
        unicode_append_printable(out, package.size ? package : text_of("the default package"));
    }
    buffer_printf(out, ", going by %s; --mine changes that.\n",
                  !ownership->is_from_stacks      ? "the main class"
                  : ownership->is_from_main_class ? "the main class and the stacks"
                                                  : "the stacks");
}

void own_code_write_json(const Profile *profile, JsonWriter *json) {
    json_string_array(json, "mine", &profile->ownership.packages);
    json_bool(json, "mine_is_guessed", !*profile->options->mine);
}

void blame_write(const Profile *profile, Blame blame, Buffer *out) {
    unicode_append_printable(out, profile_string(profile, blame.method));
    buffer_printf(out, "%s", blame.callee ? ", in " : "");
    unicode_append_printable(out, profile_string(profile, blame.callee));
}

void allocation_site_write(const Profile *profile, AllocationSite site, Buffer *out) {
    unicode_append_printable(out, profile_string(profile, site.class));
    buffer_printf(out, " from ");
    blame_write(profile, (Blame){site.method, site.callee}, out);
}

void allocation_site_write_json(const Profile *profile, AllocationSite site, JsonWriter *json) {
    json_text(json, "class", profile_string(profile, site.class));
    json_text(json, "method", profile_string(profile, site.method));
    json_text(json, "callee", profile_string(profile, site.callee));
}
