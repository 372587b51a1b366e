#include "unit.h"

#include "base/quantity.h"
#include "options/method_pattern.h"

static bool finds(const char *typed, const char *class_name, const char *name, const char *descriptor) {
    MethodPattern pattern;
    return method_pattern_parse(text_of(typed), &pattern, &(Error){""}) &&
           method_pattern_has_class(&pattern, text_of(class_name)) &&
           method_pattern_has_member(&pattern, text_of(name), text_of(descriptor));
}

TEST(a_method_is_found_however_people_write_it) {
    static const char *const same[] = {"a.b.Shop$Cart.add",
                                       "a/b/Shop$Cart.add",
                                       "a.b.Shop.Cart.add",
                                       "a.b.Shop$Cart::add",
                                       "a.b.Shop$Cart#add",
                                       " a.b.Shop$Cart.add : 5 ms\r",
                                       "*Cart.add",
                                       "a.*.*",
                                       "*.a*d*(ILjava.lang.String;)",
                                       "*.add(I*)V:1s",
                                       "*::add:10ms"};
    static const char *const others[] = {"Shop$Cart.add", "a.b.Shop.add", "*.ad", "*.add(J", "*.add(I)",
                                         "*.Add",         "add",          "*.",   ".add",    "*.add:"};
    for (size_t i = 0; i < COUNT_OF(same); i++) {
        assert_true(finds(same[i], "a/b/Shop$Cart", "add", "(ILjava/lang/String;)V"));
    }
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        assert_false(finds(others[i], "a/b/Shop$Cart", "add", "(ILjava/lang/String;)V"));
    }
}

TEST(each_line_has_its_own_threshold) {
    MethodPattern patterns[MOST_TRACED_PATTERNS];
    size_t count;
    assert_true(method_patterns_parse("A.b:2.5ms\nA::c", patterns, &count, &(Error){""}));
    assert_true(count == 2 && patterns[0].threshold == 2500 * MICROSECOND && patterns[1].threshold == 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_method_is_found_however_people_write_it),
        cmocka_unit_test(each_line_has_its_own_threshold),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
