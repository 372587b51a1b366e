package java.lang;

import java.lang.ref.WeakReference;
import java.lang.reflect.Field;
import java.lang.reflect.Method;

/**
 * One step from an object to the next: `name` for a public method or else a field, `name(text)` for a method that
 * takes a string, or `as(suffix)` for the object itself if it has a type whose name ends so.
 *
 * <p>What it finds in a class is kept in that class, and so never stops it from being unloaded.
 */
final class JplumbStep extends ClassValue<Object[]> {
    private final String name;
    private final Object[] arguments;
    private volatile WeakReference<Object[]> usual = new WeakReference<>(null);

    JplumbStep(String word) {
        int open = word.indexOf('(');
        name = open < 0 ? word : word.substring(0, open);
        arguments = open < 0 ? new Object[0] : new Object[] {word.substring(open + 1, word.length() - 1)};
    }

    Object take(Object from) throws ReflectiveOperationException {
        Object found = memberOf(from.getClass());
        if (found instanceof Method) {
            return ((Method) found).invoke(from, arguments);
        }
        if (found instanceof Field) {
            return ((Field) found).get(from);
        }
        if (found == null) {
            throw missingFrom(from);
        }
        return (Boolean) found ? from : null;
    }

    /** For `name(*)`, a method with one parameter of any type, which the caller invokes. */
    Method methodOf(Object from) throws NoSuchMethodException {
        Object found = memberOf(from.getClass());
        if (!(found instanceof Method)) {
            throw missingFrom(from);
        }
        return (Method) found;
    }

    private NoSuchMethodException missingFrom(Object from) {
        return new NoSuchMethodException(from.getClass().getName() + " has no " + name);
    }

    /** Most steps see one class, and comparing that is cheaper than a lookup. */
    private Object memberOf(Class<?> type) {
        Object[] known = usual.get();
        if (known == null) {
            known = get(type);
            usual = new WeakReference<>(known);
        }
        return (known[0] == type ? known : get(type))[1];
    }

    /** The class, and its member. */
    @Override
    protected Object[] computeValue(Class<?> type) {
        return new Object[] {type, search(type)};
    }

    private Object search(Class<?> type) {
        if (name.equals("as")) {
            return hasType(type, (String) arguments[0]);
        }
        for (Method method : type.getMethods()) {
            if (method.getName().equals(name) && method.getParameterCount() == arguments.length
                    && (arguments.length == 0 || arguments[0].equals("*")
                            || method.getParameterTypes()[0].isAssignableFrom(String.class))) {
                method.setAccessible(true);
                return method;
            }
        }
        for (Class<?> owner = type; owner != null; owner = owner.getSuperclass()) {
            for (Field field : owner.getDeclaredFields()) {
                if (field.getName().equals(name)) {
                    field.setAccessible(true);
                    return field;
                }
            }
        }
        return null;
    }

    private static boolean hasType(Class<?> type, String suffix) {
        boolean has = type.getName().endsWith(suffix) || (type.getSuperclass() != null && hasType(type.getSuperclass(), suffix));
        for (Class<?> implemented : type.getInterfaces()) {
            has = has || hasType(implemented, suffix);
        }
        return has;
    }
}
