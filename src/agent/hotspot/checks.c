#include "agent/hotspot/checks.h"

#include "agent/hotspot/bytecodes.h"
#include "agent/hotspot/code.h"
#include "agent/hotspot/flags.h"
#include "agent/hotspot/method.h"
#include "agent/hotspot/mounted.h"
#include "agent/hotspot/scopes.h"
#include "agent/hotspot/zgc.h"

enum { BLOBS_TO_CHECK = 32, PC_DESCS_TO_CHECK = 16, DEEPEST_SCOPE = 128, LARGEST_PADDING = 256 };

bool fail_self_check(Error *error, const char *name) {
    return fail(error, "the self-check of %s failed on this JVM (JDK %u)", name, vm.version);
}

/* What one pass over the code cache finds. Blobs come and go meanwhile, so a few may look wrong. */
typedef struct {
    unsigned right, wrong;
} Votes;

typedef struct {
    Votes lookups, nmethods;
    bool has_interpreter; /* a blob whose code begins where the structure tables have the interpreter */
    unsigned roles;       /* a bit for each BlobRole */
} Survey;

static void vote(Votes *votes, bool is_right) {
    *(is_right ? &votes->right : &votes->wrong) += 1;
}

static bool is_open(Votes votes) {
    return votes.right + votes.wrong < BLOBS_TO_CHECK;
}

static bool passes(Votes votes) {
    return votes.wrong <= votes.right / 4;
}

/* Each scope is in a method, and the outermost is in the one that was compiled. */
static bool scopes_are_sound(ScopeChain scopes, Address method) {
    ScopeDesc scope = {method, 0};
    bool is_sound = true;
    for (size_t depth = 0; is_sound && scopes.next && depth < DEEPEST_SCOPE; depth++) {
        scope = scopes_next(&scopes);
        is_sound = method_tag(scope.method) && scope.bci < (int32_t)method_code_size(scope.method);
    }
    return is_sound && scope.method == method;
}

static bool nmethod_is_sound(Address nmethod, Address method) {
    bool is_sound = code_find(nmethod).kind == CODE_COMPILED && pc_desc_count(nmethod) &&
                    scopes_of_pc_desc(nmethod, 0).offset == -1;
    for (size_t i = 1; is_sound && i < pc_desc_count(nmethod) && i < PC_DESCS_TO_CHECK; i++) {
        is_sound = scopes_are_sound(scopes_of_pc_desc(nmethod, i), method);
    }
    return is_sound;
}

/* An nmethod is known by its Method's pointer back to it, so as not to depend on its name. */
static void survey_blob(Address blob, void *argument) {
    Survey *survey = argument;
    size_t size = load_u32(blob + vm.blob.size);
    CodeLookup last = code_find(blob + size - 1);
    if (is_open(survey->lookups) && last.kind != CODE_INTERPRETER) {
        vote(&survey->lookups, last.blob == blob && blob_code(blob) - blob < size);
    }
    if (last.kind != CODE_COMPILED) {
        Address interpreter = load_word(load_word(vm.interpreter.queue) + vm.interpreter.buffer);
        survey->has_interpreter |= interpreter - blob_code(blob) < LARGEST_PADDING && interpreter - blob < size;
        survey->roles |= 1u << blob_role(blob);
    }
    Address method = is_open(survey->nmethods) ? load_pointer(blob, vm.nmethod.method) : 0;
    if (load_pointer(method, vm.method.nmethod) == blob && method_code_size(method)) {
        vote(&survey->nmethods, nmethod_is_sound(blob, method));
    }
}

static bool class_of_strings_is_found(void) {
    Buffer name = {0};
    class_read_name(heap_fields.string_class, &name);
    bool is_found = name.failed || text_is(buffer_text(&name), "java/lang/String");
    buffer_free(&name);
    return is_found;
}

/* The name of the first check that fails, or NULL. */
static const char *first_failure(void) {
    const unsigned needed_roles = 1u << BLOB_ADAPTER | 1u << BLOB_SAFEPOINT;
    Survey survey = {0};
    code_visit_blobs(survey_blob, &survey);
    bool has_string = heap_fields.string_class != 0; /* the heap may have been full */
    return !flags_check_origins()                                                ? "JVM flags"
           : !survey.has_interpreter || !passes(survey.lookups)                  ? "the code cache"
           : (survey.roles & needed_roles) != needed_roles                       ? "blob names"
           : !passes(survey.nmethods)                                            ? "debug records"
           : !bytecodes_init()                                                   ? "private opcodes"
           : !zgc_check_generations()                                            ? "ZGC"
           : has_string && !class_of_strings_is_found()                          ? "object headers"
           : has_string && !method_check_symbol_hashes(heap_fields.string_class) ? "symbol hashes"
           : !mounted_init()                                                     ? "virtual threads"
                                                                                 : NULL;
}

bool checks_run(Error *error) {
    /* Such a method can extend its own frame as it is entered, so that the frame's size no longer leads to its
     * caller. */
    if (flag_is_on("ValueTypePassFieldsAsArgs") || flag_is_on("InlineTypePassFieldsAsArgs")) {
        return fail(error, "value classes are not supported; run this JVM without --enable-preview, or with "
                           "-XX:+UnlockDiagnosticVMOptions -XX:-ValueTypePassFieldsAsArgs");
    }
    guard_begin();
    const char *failure = first_failure();
    guard_end();
    return !failure || fail_self_check(error, failure);
}
