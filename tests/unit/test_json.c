/* The JSON writer, against fixed texts and against a naive writer of random documents. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/json.h"
#include "unit.h"

/* Also checks the NUL after the text, and starts a new document. */
static void expect(JsonWriter *json, const char *text) {
    assert_string_equal((const char *)json->out->data, text);
    assert_int_equal(json->out->size, strlen(text));
    buffer_free(json->out);
    *json = (JsonWriter){.out = json->out};
}

TEST(writes_each_kind_of_value) {
    JsonWriter json = {.out = &(Buffer){0}};
    Interner texts = {0};
    interner_add(&texts, "a", 1);
    interner_add(&texts, "", 0);
    json_begin_array(&json, NULL);
    json_uint(&json, NULL, UINT64_MAX);
    json_int(&json, NULL, INT64_MIN);
    json_bool(&json, NULL, true);
    json_bool(&json, NULL, false);
    json_null(&json, NULL);
    json_fixed(&json, NULL, 1000050, 6);
    json_scaled(&json, NULL, 1250, 4);
    json_double(&json, NULL, -2.0 / 3, 3);
    json_double(&json, NULL, 1e30, 6);
    json_double(&json, NULL, NAN, 6);
    json_double(&json, NULL, INFINITY, 6);
    json_string_array(&json, NULL, &texts);
    json_begin_raw_string(&json, NULL);
    buffer_printf(json.out, "QQ==");
    json_end_raw_string(&json);
    json_end_array(&json);
    expect(&json, "[18446744073709551615, -9223372036854775808, true, false, null, 1.000050, 1250e-4, -0.667, "
                  "1e+30, null, null, [\"a\", \"\"], \"QQ==\"]");
    interner_free(&texts);
}

TEST(escapes_strings_and_keys_for_an_html_page) {
    JsonWriter json = {.out = &(Buffer){0}};
    json_string(&json, "</script>", "\"\\\n\x7f\xc0\x80\xff\xed\xa0\xbd\xed\xb8\x80");
    expect(&json, "\"\\u003c/script>\": \"\\\"\\\\\\u000a\\u007f\\u0000\xef\xbf\xbd\xf0\x9f\x98\x80\"");
}

TEST(breaks_lines_after_the_comma) {
    JsonWriter json = {.out = &(Buffer){0}};
    json_begin_object(&json, NULL);
    for (int i = 0; i < 2; i++) {
        json_newline(&json, 2);
        json_key(&json, text_of(i ? "b" : "a"));
        json_int(&json, NULL, i);
    }
    json_newline(&json, 0);
    json_end_object(&json);
    expect(&json, "{\n  \"a\": 0,\n  \"b\": 1\n}");
}

static void write_random_value(JsonWriter *json, const char *key, int depth, Buffer *model) {
    uint64_t shape = random_below(depth < 5 ? 4 : 2), number = random_number();
    if (shape == 0) {
        json_uint(json, key, number);
        buffer_printf(model, "%" PRIu64, number);
    } else if (shape == 1) {
        json_string(json, key, "\"id\": 1}");
        buffer_printf(model, "\"\\\"id\\\": 1}\"");
    } else {
        bool is_object = shape == 2;
        (is_object ? json_begin_object : json_begin_array)(json, key);
        buffer_printf(model, is_object ? "{" : "[");
        for (uint64_t i = 0, count = random_below(4); i < count; i++) {
            buffer_printf(model, "%s%s", i ? ", " : "", is_object ? "\"id\": " : "");
            write_random_value(json, is_object ? "id" : NULL, depth + 1, model);
        }
        (is_object ? json_end_object : json_end_array)(json);
        buffer_printf(model, is_object ? "}" : "]");
    }
}

TEST(random_documents_match_the_model_and_are_read_back) {
    for (int round = 0; round < 2000; round++) {
        JsonWriter json = {.out = &(Buffer){0}};
        Buffer model = {0};
        uint64_t id = random_number(), found = 0;
        json_begin_object(&json, NULL);
        buffer_printf(&model, "{\"first\": ");
        write_random_value(&json, "first", 0, &model);
        json_uint(&json, "id", id);
        json_end_object(&json);
        buffer_printf(&model, ", \"id\": %" PRIu64 "}", id);
        assert_true(json_find_uint(buffer_text(json.out), "id", &found));
        assert_int_equal(found, id);
        assert_false(json_find_uint((Text){(char *)model.data, random_below(model.size)}, "id", &found));
        expect(&json, (const char *)model.data);
        buffer_free(&model);
    }
}

TEST(doubles_survive_17_digits) {
    for (int round = 0; round < 2000; round++) {
        JsonWriter json = {.out = &(Buffer){0}};
        double value = (double)random_number() / ((double)random_number() + 1);
        json_double(&json, NULL, value, 17);
        assert_true(strtod((const char *)json.out->data, NULL) == value);
        buffer_free(json.out);
    }
}

TEST(only_whole_numbers_are_found) {
    static const char *const texts[] = {"",
                                        "{}",
                                        "[{\"a\": 1}]",
                                        "{\"a\": 1.5}",
                                        "{\"a\": -1}",
                                        "{\"a\": ,}",
                                        "{\"ab\": 1}",
                                        "{\"a\": \"1\"}",
                                        "{\"a\": 18446744073709551616}"};
    uint64_t value;
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        assert_false(json_find_uint(text_of(texts[i]), "a", &value));
    }
    assert_true(json_find_uint(text_of(" {\"b\":\"a\",\n\"a\" :7 }"), "a", &value));
    assert_int_equal(value, 7);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(writes_each_kind_of_value),
        cmocka_unit_test(escapes_strings_and_keys_for_an_html_page),
        cmocka_unit_test(breaks_lines_after_the_comma),
        cmocka_unit_test(random_documents_match_the_model_and_are_read_back),
        cmocka_unit_test(doubles_survive_17_digits),
        cmocka_unit_test(only_whole_numbers_are_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
