# Builds for JPLUMB_PROCESSOR, with the libraries that `scripts/setup.sh libraries` has put into JPLUMB_LIBRARIES.
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES JPLUMB_PROCESSOR JPLUMB_LIBRARIES)
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR ${JPLUMB_PROCESSOR})
set(triplet ${JPLUMB_PROCESSOR}-linux-gnu)
set(CMAKE_C_COMPILER ${triplet}-gcc)
set(CMAKE_FIND_ROOT_PATH ${JPLUMB_LIBRARIES})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_C_STANDARD_INCLUDE_DIRECTORIES ${JPLUMB_LIBRARIES}/usr/include ${JPLUMB_LIBRARIES}/usr/include/${triplet})
set(CMAKE_SKIP_RPATH ON)
# The libraries that those need in turn are not there.
set(CMAKE_EXE_LINKER_FLAGS_INIT
    "-L${JPLUMB_LIBRARIES}/usr/lib/${triplet} -Wl,--allow-shlib-undefined,--no-copy-dt-needed-entries")
