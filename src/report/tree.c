/* The call tree, as a page of nested lists that needs no script. With --reverse it starts from the leaves.
 *
 * The paths are sorted, so that those through a node are consecutive. Stacks can be thousands deep, so nothing
 * here recurses, and a list is nested only where the tree forks. */
#include "base/unicode.h"
#include "report/report.h"

/* A frame, and the paths that pass through it. One without paths closes a list. */
typedef struct {
    uint32_t first, end, depth;
    Weight weight;
} TreeNode;

typedef struct {
    const View *view;
    Buffer order;   /* uint32_t: the paths' numbers */
    Buffer pending; /* TreeNode; the next is last */
} CallTree;

/* 0 past the path's end. */
static uint32_t label_at(const View *view, uint32_t number, size_t depth) {
    Numbers path = numbers_in(&view->paths, number);
    return depth >= path.count ? 0
                               : path.items[view->profile->options->reverse ? path.count - 1 - depth : depth];
}

static int by_labels(const void *left, const void *right, void *view) {
    for (size_t depth = 0;; depth++) {
        uint32_t a = label_at(view, *(const uint32_t *)left, depth),
                 b = label_at(view, *(const uint32_t *)right, depth);
        if (a != b || !a) {
            return (a > b) - (a < b);
        }
    }
}

static int lightest_first(const void *left, const void *right, void *view) {
    uint64_t a = view_measure(view, ((const TreeNode *)left)->weight),
             b = view_measure(view, ((const TreeNode *)right)->weight);
    return (a > b) - (a < b);
}

/* Sets `children` to the nodes that the paths from `first` to `end` have at a depth. */
static void find_children(const CallTree *tree, uint32_t first, uint32_t end, uint32_t depth,
                          Buffer *children) {
    const uint32_t *order = BUFFER_ITEMS(&tree->order, uint32_t);
    const View *view = tree->view;
    double least = (double)view->profile->options->least_width / (100.0 * PERCENT) *
                   (double)view_measure(view, view->series->sum);
    children->size = 0;
    for (TreeNode child = {.end = first}; child.end < end;) {
        child = (TreeNode){child.end, child.end, depth, {0, 0}};
        uint32_t label = label_at(view, order[child.first], depth);
        for (; child.end < end && label_at(view, order[child.end], depth) == label; child.end++) {
            child.weight.count += view_weight(view, order[child.end]).count;
            child.weight.total += view_weight(view, order[child.end]).total;
        }
        if (label && (double)view_measure(view, child.weight) >= least) {
            buffer_append(children, &child, sizeof child);
        }
    }
    buffer_sort(children, sizeof(TreeNode), lightest_first, view);
}

static void append_escaped(Text text, Buffer *out) {
    Buffer plain = {0};
    unicode_append_printable(&plain, text);
    for (size_t i = 0; i < plain.size; i++) {
        if (plain.data[i] == '<' || plain.data[i] == '&') {
            buffer_printf(out, "&#%d;", plain.data[i]);
        } else {
            buffer_append_byte(out, plain.data[i]);
        }
    }
    out->failed |= plain.failed;
    buffer_free(&plain);
}

static void write_frame(const CallTree *tree, TreeNode node, bool forks, Buffer *out) {
    const View *view = tree->view;
    uint64_t weight = view_measure(view, node.weight);
    uint64_t whole = view_measure(view, view->series->sum);
    uint32_t label = label_at(view, BUFFER_ITEMS(&tree->order, uint32_t)[node.first], node.depth);
    buffer_printf(out, "%s<b>%s</b><i>%s</i>",
                  !forks                 ? "<div>"
                  : weight >= whole / 10 ? "<details open><summary>"
                                         : "<details><summary>",
                  quantity_share(weight, whole).text, report_amount(view->series, node.weight).text);
    append_escaped(interner_get(&view->labels, label), out);
    buffer_printf(out, forks ? "</summary>\n" : "</div>\n");
}

static void write_head(const View *view, Buffer *out) {
    Buffer headline = {0};
    report_headline(view->profile, view->series, &headline);
    buffer_printf(
        out,
        "<!DOCTYPE html>\n<meta charset=\"utf-8\"><style>:root{color-scheme:light dark}"
        "body{font:13px/1.5 system-ui,sans-serif;white-space:nowrap}details>:not(summary){margin-left:20px}"
        "div{padding-left:14px}summary{cursor:pointer}"
        "b,i{margin-right:8px}i{font-style:normal;opacity:.6}</style>\n<title>");
    append_escaped(text_of(*view->profile->options->title ? view->profile->options->title : "Call tree"), out);
    buffer_printf(out, "</title><p>");
    append_escaped((Text){buffer_text(&headline).data, headline.size - (headline.size > 0)}, out);
    buffer_printf(out, "</p>\n");
    buffer_free(&headline);
}

void tree_write(const View *view, Sink *out) {
    CallTree tree = {.view = view};
    Buffer children = {0};
    for (uint32_t number = 1; number <= interner_count(&view->paths); number++) {
        buffer_append(&tree.order, &number, sizeof number);
    }
    buffer_sort(&tree.order, sizeof(uint32_t), by_labels, view);
    write_head(view, &out->text);
    find_children(&tree, 0, (uint32_t)BUFFER_COUNT(&tree.order, uint32_t), 0, &tree.pending);
    for (bool continues = false; tree.pending.size && !tree.pending.failed && !children.failed;) {
        tree.pending.size -= sizeof(TreeNode);
        TreeNode node = *(TreeNode *)(void *)(tree.pending.data + tree.pending.size);
        if (node.first == node.end) {
            buffer_printf(&out->text, "</details>\n");
            continue;
        }
        find_children(&tree, node.first, node.end, node.depth + 1, &children);
        /* A frame with siblings has a list of its own, or its only callee would look like one of them. */
        size_t count = BUFFER_COUNT(&children, TreeNode);
        bool forks = count > 1 || (count == 1 && !continues);
        write_frame(&tree, node, forks, &out->text);
        buffer_append(&tree.pending, &(TreeNode){0}, forks ? sizeof(TreeNode) : 0);
        buffer_append_text(&tree.pending, buffer_text(&children));
        continues = count == 1;
        sink_spill(out);
    }
    out->text.failed |= tree.order.failed || tree.pending.failed || children.failed;
    buffer_free(&tree.order);
    buffer_free(&tree.pending);
    buffer_free(&children);
}
