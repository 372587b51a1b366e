package java.lang;

/**
 * The way from a probed call to a value, in classes that the boot loader can't see.
 *
 * <p>It is written as words. The first is `this`, `0` or `1`: the receiver, or the first or second parameter that is
 * an object. The others are JplumbSteps. If any gives null, so does the whole.
 */
final class JplumbAccessor {
    private final char root;
    private final JplumbStep[] steps;

    JplumbAccessor(String text) {
        String[] words = text.split(" ");
        root = words[0].charAt(0);
        steps = new JplumbStep[words.length - 1];
        for (int i = 0; i < steps.length; i++) {
            steps[i] = new JplumbStep(words[i + 1]);
        }
    }

    Object from(Object self, Object first, Object second) throws ReflectiveOperationException {
        Object value = root == '0' ? first : root == '1' ? second : self;
        for (int i = 0; value != null && i < steps.length; i++) {
            value = steps[i].take(value);
        }
        return value;
    }

    String textFrom(Object self, Object first, Object second) throws ReflectiveOperationException {
        Object value = from(self, first, second);
        return value == null ? null : value.toString();
    }
}
