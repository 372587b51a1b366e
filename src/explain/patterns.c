#include "explain/patterns.h"

#include "base/parallel.h"

enum { MOST_METHODS = 2, MOST_PATTERN_FINDINGS = 8, ENOUGH_SAMPLES = 10 };

/* Where one frame matches two rows, the first wins. */
static const Pattern patterns[] = {
    {"regex", "compiling regular expressions",
     "java.util.regex.Pattern.compile java.util.regex.Pattern.<init> ",
     .advice = "Compile the Pattern once, in a static field. String's matches, replaceAll and split compile "
               "theirs at each call."},
    {"regex", "regular expressions",
     "java.util.regex.Matcher. java.util.regex.Pattern$ java.util.regex.Pattern.split ",
     .advice = "Look for nested or adjacent repetitions such as (.*a)+, which backtrack. Make them possessive, "
               "limit the input's length, or use indexOf and startsWith."},
    {"logging", "logging",
     "java.util.logging. org.slf4j. ch.qos.logback. org.apache.logging.log4j. org.apache.log4j. "
     "org.apache.commons.logging. org.jboss.logmanager. java.io.PrintStream.print ",
     .advice = "Log less here, or at a level that is off. Leave the caller's location out of the format, and "
               "use an asynchronous appender."},
    {"boxing", "boxing numbers",
     "java.lang.Integer.valueOf java.lang.Long.valueOf java.lang.Double.valueOf java.lang.Float.valueOf "
     "java.lang.Short.valueOf java.lang.Character.valueOf java.lang.Integer.<init> java.lang.Long.<init> "
     "java.lang.Double.<init> scala.runtime.BoxesRunTime.box ",
     .is_wrapper = true,
     .advice =
         "Use primitive variables, arrays and streams such as LongStream, or a collection for primitives."},
    {"reflection", "looking up members by reflection",
     "java.lang.Class.getDeclared java.lang.Class.getMethod java.lang.Class.getField "
     "java.lang.Class.getConstructor java.beans.Introspector. ",
     .advice = "Look each Method or Field up once, and keep it."},
    {"reflection", "reflective calls",
     "java.lang.reflect.Method. java.lang.reflect.Field. java.lang.reflect.Constructor. "
     "java.lang.reflect.AccessibleObject. jdk.internal.reflect. sun.reflect. ",
     .is_wrapper = true,
     .advice = "Call the method directly, or through an interface or a constant MethodHandle."},
    {"formatting", "formatting text",
     "java.lang.String.format java.util.Formatter. java.text.SimpleDateFormat. java.text.DateFormat. "
     "java.text.MessageFormat. java.text.DecimalFormat. java.text.NumberFormat. ",
     .advice = "Concatenate in place of String.format, and keep one DateTimeFormatter in a static field."},
    {"stack_walking", "walking the stack",
     "java.lang.Thread.getStackTrace java.lang.Throwable.getStackTrace java.lang.Throwable.printStackTrace "
     "java.lang.StackWalker. ",
     .advice = "Pass the caller in as an argument, or take the stack only when something has gone wrong."},
    {"linear_search", "searching lists from end to end",
     "java.util.ArrayList.indexOf java.util.ArrayList.contains java.util.ArrayList.remove "
     "java.util.LinkedList.node java.util.LinkedList.indexOf java.util.Vector.indexOf "
     "java.util.concurrent.CopyOnWriteArrayList.indexOf java.util.concurrent.ConcurrentLinkedQueue.size ",
     .advice = "Keep these in a HashSet or a HashMap."},
    {"hash_collisions", "collisions in hash tables",
     "java.util.HashMap$TreeNode. java.util.concurrent.ConcurrentHashMap$TreeNode. "
     "java.util.concurrent.ConcurrentHashMap$TreeBin. ",
     .advice = "Many keys have the same hashCode. Give their class a better one."},
    {"factories", "making serializers and factories",
     "com.fasterxml.jackson.databind.ObjectMapper.<init> com.google.gson.Gson.<init> "
     "com.fasterxml.jackson.databind.SerializerProvider._createAndCache "
     "com.fasterxml.jackson.databind.deser.DeserializerCache._createAndCache "
     "javax.xml.bind.JAXBContext.newInstance jakarta.xml.bind.JAXBContext.newInstance "
     "javax.xml.parsers.DocumentBuilderFactory.newInstance javax.xml.parsers.SAXParserFactory.newInstance "
     "javax.xml.transform.TransformerFactory.newInstance ",
     .advice = "Make it once, and share it."},
};

/* Loading a class is a cost of its own, whatever call has set it off. */
static const char class_loading[] =
    "java.lang.ClassLoader.loadClass SystemDictionary:: InstanceKlass::link_class "
    "InstanceKlass::initialize java.lang.invoke.MethodHandleNatives.link ";

static const Pattern *find_pattern(Explainer *explainer, uint32_t stack) {
    const Pattern *found = NULL;
    int outermost = -1;
    for (const Pattern *pattern = patterns; pattern < patterns + COUNT_OF(patterns); pattern++) {
        int depth = find_callee(explainer, stack, pattern->frames);
        if (depth > outermost && (!pattern->is_wrapper || depth == innermost_java(explainer, stack))) {
            found = pattern;
            outermost = depth;
        }
    }
    return found && !has_callee(explainer, stack, class_loading) ? found : NULL;
}

/* An entry of Explainer.patterns is one of these, or else FIRST_PATTERN plus a row. */
enum { UNTESTED, NO_PATTERN, FIRST_PATTERN };

typedef struct {
    Explainer *explainer;
    const bool *is_in_any; /* by site */
} PatternSearch;

static void rule_out_stacks(void *state, size_t first, size_t end) {
    const PatternSearch *search = state;
    for (size_t stack = first; stack < end; stack++) {
        Numbers sites = sites_of(search->explainer, (uint32_t)stack);
        bool has_any = false;
        for (size_t i = 0; i < sites.count; i++) {
            has_any |= search->is_in_any[sites.items[i]];
        }
        search->explainer->patterns.data[stack] = has_any ? UNTESTED : NO_PATTERN;
    }
}

/* Most stacks have no frame of any pattern, which one pass shows. */
static void prepare_patterns(Explainer *explainer) {
    Buffer memory = {0};
    bool *is_in_any = buffer_extend(&memory, interner_count(&explainer->profile->sites) + 1);
    for (size_t row = 0; is_in_any && row < COUNT_OF(patterns); row++) {
        const bool *matches = sites_among(explainer, patterns[row].frames);
        for (size_t site = 0; matches && site < memory.size; site++) {
            is_in_any[site] |= matches[site];
        }
    }
    if (buffer_extend(&explainer->patterns, interner_count(&explainer->profile->stacks) + 1) && is_in_any) {
        parallel_for_ranges(explainer->patterns.size, rule_out_stacks, &(PatternSearch){explainer, is_in_any});
    }
    buffer_free(&memory);
}

const Pattern *pattern_of(Explainer *explainer, uint32_t stack) {
    Buffer *cache = &explainer->patterns;
    if (!cache->size && !cache->failed) {
        prepare_patterns(explainer);
    }
    uint8_t *known = cache->size ? &cache->data[stack] : &(uint8_t){UNTESTED};
    if (*known == UNTESTED) {
        const Pattern *found = find_pattern(explainer, stack);
        *known = found ? (uint8_t)(FIRST_PATTERN + (found - patterns)) : NO_PATTERN;
    }
    return *known == NO_PATTERN ? NULL : &patterns[*known - FIRST_PATTERN];
}

static bool is_in_pattern(Explainer *explainer, uint32_t stack, const void *pattern) {
    return pattern_of(explainer, stack) == pattern;
}

static void report_time(Explainer *explainer, const Pattern *pattern, const MethodSum *sum, Severity severity) {
    Finding *finding = finding_of_cpu_in(explainer, sum->method);
    QuantityText share = share_text(sum->total, explainer->java_cpu);
    if (finding && finding->rule != pattern->name) {
        finding_add_evidence(finding, "Here %s of all Java code's CPU time goes to %s.", share.text,
                             pattern->words);
        return;
    }
    finding = finding_add(explainer, severity, "CPU time goes to %s%s", pattern->words,
                          in_method(explainer, sum->method).text);
    finding->rule = pattern->name;
    finding->advice = pattern->advice;
    finding_cost_cpu(explainer, finding, sum->total);
    finding_blame(explainer, finding, sum, explainer->result->cpu);
    finding_add_evidence(finding, "That is %s of Java code's CPU time, from %s samples.", share.text,
                         quantity_grouped(sum->samples).text);
    if (sum->callee) {
        finding_add_evidence(finding, "It calls %s.", name_of(explainer, sum->callee).text);
    }
}

/* The compiler inlines a wrapper so well that CPU samples can miss it, but what it allocates shows. */
static void judge_garbage(Explainer *explainer, const Pattern *pattern) {
    const Series *allocation = series_of(explainer, KIND_ALLOC);
    Ranking ranking = rank_methods(explainer, (RankingQuery){allocation, is_in_pattern, .context = pattern});
    const MethodSum *sum = ranking.top;
    if (!allocation || sum->samples < ENOUGH_SAMPLES ||
        !reaches(sum->total, allocation->sum.total, (Threshold){32 * MEGABYTE, 20})) {
        return;
    }
    Finding *finding = finding_of_cpu_in(explainer, sum->method);
    if (!finding) {
        finding = finding_add(explainer, SEVERITY_HINT, "Garbage comes from %s%s", pattern->words,
                              in_method(explainer, sum->method).text);
        finding->rule = pattern->name;
        finding->advice = pattern->advice;
        finding_cost_bytes(finding, sum->total, 0, "allocated");
        finding_blame(explainer, finding, sum, allocation);
    }
    finding->explains_allocation = true;
    finding_add_evidence(finding, "Here %s of all allocation, or %s a second, comes from %s.",
                         share_text(sum->total, allocation->sum.total).text,
                         size_text(per_second(explainer, sum->total)).text, pattern->words);
}

void judge_patterns(Explainer *explainer) {
    const Buffer *findings = &explainer->result->findings;
    size_t limit = findings->size + MOST_PATTERN_FINDINGS * sizeof(Finding);
    for (const Pattern *pattern = patterns; pattern < patterns + COUNT_OF(patterns); pattern++) {
        Ranking ranking =
            rank_methods(explainer, (RankingQuery){explainer->result->cpu, is_in_pattern, .context = pattern});
        for (const MethodSum *sum = ranking.top; sum < ranking.top + MOST_METHODS; sum++) {
            Severity severity = grade(sum->total, explainer->java_cpu, (Threshold){100 * MILLISECOND, 5},
                                      (Threshold){SECOND, 40});
            if (severity != SEVERITY_FINE && sum->samples >= ENOUGH_SAMPLES && findings->size < limit) {
                report_time(explainer, pattern, sum, severity);
            }
        }
        if (findings->size < limit) {
            judge_garbage(explainer, pattern);
        }
    }
    if (!explainer->has_spoken && !has_enough_cpu_samples(explainer)) {
        cannot_judge(explainer, too_few_cpu_samples);
    }
}
