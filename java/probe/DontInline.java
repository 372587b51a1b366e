package jdk.internal.vm.annotation;

import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;

/** Declared for javac alone. From JDK 9 the JVM heeds an annotation of this name in the boot loader's classes. */
@Retention(RetentionPolicy.RUNTIME)
public @interface DontInline {}
