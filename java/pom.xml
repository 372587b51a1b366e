<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>jplumb</groupId>
  <artifactId>jplumb</artifactId>
  <version>@PROJECT_VERSION@</version>
  <description>The Java API of jplumb, a sampling profiler for the JVM, with its agents for Linux</description>
</project>
