cmake_minimum_required(VERSION 3.18)
project(jplumb VERSION 0.1.0 LANGUAGES C)

option(JPLUMB_STRICT "Treat warnings as errors" OFF)
option(JPLUMB_AGENT_ONLY "Build libjplumb.so alone" OFF)
option(JPLUMB_STATIC "Link the command statically" OFF)
set(JPLUMB_STATIC_CURL "" CACHE FILEPATH "Link `push` statically, with this libcurl.a")
set(JPLUMB_AGENTS "" CACHE PATH "Package the agents that are in this folder, as PROCESSOR/libjplumb.so")
set(JPLUMB_HELP_COMMAND "" CACHE FILEPATH "In a cross build, a jplumb that runs here, to write the man page")
set(JPLUMB_SANITIZE "" CACHE STRING "Build the unit tests with these sanitizers, as in address,undefined")

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
set(ARCH src/arch/${CMAKE_SYSTEM_PROCESSOR})
if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux OR NOT EXISTS ${PROJECT_SOURCE_DIR}/${ARCH})
    message(FATAL_ERROR "jplumb runs on Linux x86-64 and arm64, not on ${CMAKE_SYSTEM_NAME} ${CMAKE_SYSTEM_PROCESSOR}")
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

include_directories(src)
add_compile_definitions(_GNU_SOURCE JPLUMB_VERSION="${PROJECT_VERSION}"
                        PROCESSOR_HEADER="arch/${CMAKE_SYSTEM_PROCESSOR}/machine.h")
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wvla -ffunction-sections -fdata-sections
                    $<$<BOOL:${JPLUMB_STRICT}>:-Werror>)
add_link_options(LINKER:--gc-sections)
if(JPLUMB_SANITIZE)
    add_compile_definitions(JPLUMB_SANITIZED)
    add_compile_options(-fsanitize=${JPLUMB_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer
                        $<$<C_COMPILER_ID:GNU>:-Wno-tsan>)
    add_link_options(-fsanitize=${JPLUMB_SANITIZE})
endif()

find_program(JAVAC javac HINTS $ENV{JAVA_HOME}/bin REQUIRED)
get_filename_component(JAVAC ${JAVAC} REALPATH)
get_filename_component(JDK_HOME ${JAVAC}/../.. ABSOLUTE)
find_path(JVMTI_INCLUDE jvmti.h HINTS ${JDK_HOME}/include NO_CMAKE_FIND_ROOT_PATH REQUIRED)
find_library(IBERTY libiberty.a REQUIRED)
find_package(Threads REQUIRED)

# One static library for each part; docs/architecture.md says which folders a part holds, and why.
function(add_part name)
    list(TRANSFORM ARGN REPLACE "(.+)" "src/\\1/*.c")
    file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
    add_library(${name} STATIC ${sources})
endfunction()

add_part(common base os kinds options jfr ledger profile analysis explain report)
target_link_libraries(common PUBLIC Threads::Threads m rt)

# The viewer's files are joined into one page, which src/report/html.c embeds.
file(GLOB viewer_files CONFIGURE_DEPENDS viewer/*.html viewer/*.css viewer/*.js)
set(VIEWER_PAGE ${PROJECT_BINARY_DIR}/viewer.html)
add_custom_command(OUTPUT ${VIEWER_PAGE} DEPENDS ${viewer_files} viewer/join.cmake
                   COMMAND ${CMAKE_COMMAND} -DOUTPUT=${VIEWER_PAGE} -P ${PROJECT_SOURCE_DIR}/viewer/join.cmake)
set_source_files_properties(src/report/html.c PROPERTIES OBJECT_DEPENDS ${VIEWER_PAGE}
                            COMPILE_DEFINITIONS VIEWER_PAGE="${VIEWER_PAGE}")

# The part of the agent that needs no JVM, and so can be tested without one.
add_part(recorder agent/native agent/hotspot agent/classfile agent/walk agent/buffer agent/store agent/writer)
file(GLOB processor_sources CONFIGURE_DEPENDS src/arch/frames.c ${ARCH}/*.c)
list(FILTER processor_sources EXCLUDE REGEX "/decoder\\.c$")
target_sources(recorder PRIVATE ${processor_sources})
target_link_libraries(recorder PUBLIC common ${IBERTY} ${CMAKE_DL_LIBS})
target_compile_options(recorder PRIVATE -fstack-usage)
target_compile_options(common PRIVATE -fstack-usage)

# Java 8 is the oldest that we support. The probe class is in java.lang, which --release would not allow.
set(JAVAC_FLAGS -source 8 -target 8 -Xlint:all,-options $<$<BOOL:${JPLUMB_STRICT}>:-Werror>)
set(PROBE_FOLDER ${PROJECT_BINARY_DIR}/probe)
file(MAKE_DIRECTORY ${PROBE_FOLDER} ${PROJECT_BINARY_DIR}/jar)
file(GLOB probe_sources CONFIGURE_DEPENDS java/probe/*.java src/agent/sources/*/*.java)
add_custom_command(OUTPUT ${PROBE_FOLDER}/JplumbBinder.class DEPENDS ${probe_sources} COMMAND_EXPAND_LISTS
                   COMMAND ${JAVAC} ${JAVAC_FLAGS} -d ${PROBE_FOLDER} ${probe_sources})

file(GLOB agent_sources CONFIGURE_DEPENDS src/agent/*.c src/agent/jvmti/*.c src/agent/probes/*.c src/agent/hooks/*.c
     src/agent/threads/*.c src/agent/sources/*.c src/agent/sources/*/*.c)
add_library(agent_objects OBJECT ${agent_sources})
set_source_files_properties(${agent_sources} PROPERTIES OBJECT_DEPENDS ${PROBE_FOLDER}/JplumbBinder.class)
target_compile_definitions(agent_objects PRIVATE PROBE_FOLDER="${PROBE_FOLDER}")
target_include_directories(agent_objects SYSTEM PRIVATE ${JVMTI_INCLUDE} ${JVMTI_INCLUDE}/linux)
target_link_libraries(agent_objects PUBLIC recorder)
target_compile_options(agent_objects PRIVATE -fstack-usage)
# A signal handler must never be unloaded, nor enter the dynamic linker to bind a symbol.
target_link_options(agent_objects INTERFACE LINKER:-z,nodelete,-z,now,-z,defs,--as-needed,--hash-style=gnu
                    LINKER:--version-script=${PROJECT_SOURCE_DIR}/src/agent/exports.map)
add_library(agent SHARED)
set_target_properties(agent PROPERTIES OUTPUT_NAME jplumb)
target_link_libraries(agent PRIVATE agent_objects)

if(JPLUMB_AGENT_ONLY)
    return()
endif()
if(JPLUMB_AGENTS)
    set(JPLUMB_AGENT ${JPLUMB_AGENTS}/${CMAKE_SYSTEM_PROCESSOR}/libjplumb.so)
    set(ADD_AGENTS ${CMAKE_COMMAND} -E copy_directory ${JPLUMB_AGENTS} jar/jplumb)
else()
    set(JPLUMB_AGENT $<TARGET_FILE:agent>)
    set(ADD_AGENTS ${CMAKE_OBJCOPY} --strip-debug ${JPLUMB_AGENT} jar/jplumb/${CMAKE_SYSTEM_PROCESSOR}/libjplumb.so)
endif()
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/jar/jplumb/${CMAKE_SYSTEM_PROCESSOR})

# Maven reads the jar's coordinates from the POM inside it.
file(GLOB api_sources CONFIGURE_DEPENDS java/jplumb/*.java)
set(JAR ${PROJECT_BINARY_DIR}/lib/jplumb.jar)
configure_file(java/pom.xml jar/META-INF/maven/jplumb/jplumb/pom.xml @ONLY)
configure_file(NOTICES.md jar/META-INF/NOTICES.md COPYONLY)
add_custom_command(OUTPUT ${JAR} DEPENDS ${api_sources} ${JPLUMB_AGENT} java/pom.xml NOTICES.md COMMAND_EXPAND_LISTS
                   COMMAND ${JAVAC} ${JAVAC_FLAGS} -d jar ${api_sources}
                   COMMAND ${ADD_AGENTS}
                   COMMAND ${JDK_HOME}/bin/jar cf ${JAR} -C jar jplumb -C jar META-INF)

# The extension for OpenTelemetry's agent has its own copy of the classes for spans.
file(GLOB otel_sources CONFIGURE_DEPENDS java/otel/*/*.java)
list(FILTER api_sources EXCLUDE REGEX "/Profiler\\.java$")
set(OTEL_JAR ${PROJECT_BINARY_DIR}/lib/jplumb-otel.jar)
file(WRITE ${PROJECT_BINARY_DIR}/otel/META-INF/services/io.opentelemetry.sdk.autoconfigure.spi.AutoConfigurationCustomizerProvider
     "jplumb.OtelExtension\n")
add_custom_command(OUTPUT ${OTEL_JAR} DEPENDS ${api_sources} ${otel_sources} COMMAND_EXPAND_LISTS
                   COMMAND ${JAVAC} ${JAVAC_FLAGS} -d otel ${api_sources} ${otel_sources}
                   COMMAND ${JDK_HOME}/bin/jar cf ${OTEL_JAR} -C otel jplumb -C otel META-INF)
add_custom_target(api ALL DEPENDS ${JAR} ${OTEL_JAR})

find_library(CAPSTONE NAMES libcapstone.a capstone REQUIRED)
find_package(LibArchive REQUIRED)
find_package(CURL 7.66 REQUIRED)
find_package(ZLIB REQUIRED)

add_part(audit audit)
file(GLOB decoders CONFIGURE_DEPENDS src/arch/decoder.c src/arch/*/decoder.c)
target_sources(audit PRIVATE ${decoders})
target_link_libraries(audit PUBLIC common ${CAPSTONE})

file(GLOB command_sources CONFIGURE_DEPENDS src/attach/*.c src/cli/*.c)
list(FILTER command_sources EXCLUDE REGEX "/push\\.c$")
add_library(commands OBJECT ${command_sources})
target_link_libraries(commands PUBLIC audit)
target_include_directories(commands SYSTEM PRIVATE ${LibArchive_INCLUDE_DIRS})
set(STATIC_LIBRARIES archive zstd lz4 lzma bz2 z nettle acl -static-pie)

add_executable(command)
set_target_properties(command PROPERTIES OUTPUT_NAME jplumb)
if(JPLUMB_STATIC)
    target_link_libraries(command PRIVATE commands ${STATIC_LIBRARIES})
else()
    target_link_libraries(command PRIVATE commands LibArchive::LibArchive)
endif()

add_part(push push)
target_link_libraries(push PUBLIC common)
target_include_directories(push SYSTEM PUBLIC ${CURL_INCLUDE_DIRS} ${ZLIB_INCLUDE_DIRS})
add_executable(jplumb-push src/cli/push.c)
set_target_properties(jplumb-push PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec)
if(JPLUMB_STATIC_CURL)
    target_compile_definitions(jplumb-push PRIVATE JPLUMB_STATIC)
    target_link_libraries(jplumb-push PRIVATE commands push ${JPLUMB_STATIC_CURL} ssl crypto ${STATIC_LIBRARIES})
else()
    target_link_libraries(jplumb-push PRIVATE commands push CURL::libcurl ZLIB::ZLIB LibArchive::LibArchive)
endif()

include(packaging/packages.cmake)

enable_testing()
add_subdirectory(tests)
