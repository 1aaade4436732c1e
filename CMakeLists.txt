# libspeechcodec with only the built-in models, from nothing but a C compiler and libm.
# The programs and the whole library are built by ./configure. See docs/library.md.
cmake_minimum_required(VERSION 3.16)
file(STRINGS configure.ac package REGEX "^AC_INIT")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${package}")
project(speechcodec VERSION ${version} LANGUAGES C)
include(GNUInstallDirs)

# The engine's sources are listed once, for Automake.
set(sources dsp/kernels/no_workers.c dsp/signal/bare_fft.c models/nn/builtin_only.c)
foreach(folder dsp models src/container src/codec)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${folder}/sources.am)
  file(READ ${folder}/sources.am listing)
  string(REGEX MATCH "libengine_la_SOURCES[^=]*=([^\n]*\\\\\n)*[^\n]*" listing "${listing}")
  string(REGEX MATCHALL "[a-z0-9_/]+\\.c" listed "${listing}")
  list(APPEND sources ${listed})
endforeach()
list(FILTER sources EXCLUDE REGEX "moss|/(fft|workers|mapping|checkpoint|safetensors|options)\\.c")

file(GLOB_RECURSE weights "${PROJECT_SOURCE_DIR}/models/*.safetensors")
set_source_files_properties(src/codec/builtins.c PROPERTIES OBJECT_DEPENDS "${weights}")

add_library(speechcodec_engine OBJECT ${sources})
set_target_properties(speechcodec_engine PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
target_include_directories(speechcodec_engine PRIVATE .)
target_compile_definitions(speechcodec_engine PRIVATE
  _GNU_SOURCE BUILTIN_ONLY NO_THREADS PACKAGE_VERSION="${version}"
  SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")
# Even in a debug build: the codec needs the speed, and model.c needs its dead code removed.
target_compile_options(speechcodec_engine PRIVATE
  -std=c11 -O3 -fno-fast-math -fno-math-errno -fno-trapping-math)

function(add_kernels source)
  target_sources(speechcodec_engine PRIVATE ${source})
  set_source_files_properties(${source} PROPERTIES COMPILE_OPTIONS "${ARGN}")
endfunction()

if(CMAKE_SYSTEM_PROCESSOR STREQUAL wasm32)
  include(bindings/web/module.cmake)
  return()
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  target_compile_definitions(speechcodec_engine PRIVATE HAVE_X86_KERNELS)
  set(avx512 -mfma -mavx512f -mavx512bw)
  configure_file(dsp/kernels/x86/kernels_avx512.c kernels_vnni.c COPYONLY)
  add_kernels(dsp/kernels/x86/kernels_sse4.c -msse4.1)
  add_kernels(dsp/kernels/x86/kernels_avx2.c -mavx2 -mfma)
  add_kernels(dsp/kernels/x86/kernels_avx512.c ${avx512})
  add_kernels("${PROJECT_BINARY_DIR}/kernels_vnni.c" ${avx512} -mavx512vnni -DWITH_VNNI)
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  target_compile_definitions(speechcodec_engine PRIVATE HAVE_ARM_KERNELS)
  add_kernels(dsp/kernels/arm/kernels_neon.c)
endif()
target_compile_options(speechcodec_engine PRIVATE -fPIC -fno-semantic-interposition)

# The engine becomes one object in which only the public names are global.
add_custom_command(OUTPUT speechcodec.o
  COMMAND ${CMAKE_LINKER} -r --force-group-allocation $<TARGET_OBJECTS:speechcodec_engine>
          -o speechcodec.o
  COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=speechcodec_* speechcodec.o
  DEPENDS speechcodec_engine $<TARGET_OBJECTS:speechcodec_engine>
  COMMAND_EXPAND_LISTS VERBATIM)
add_library(speechcodec speechcodec.o)
add_library(speechcodec::speechcodec ALIAS speechcodec)
set_target_properties(speechcodec PROPERTIES LINKER_LANGUAGE C)
target_link_libraries(speechcodec PRIVATE m)
configure_file(src/codec/speechcodec.h include/speechcodec.h COPYONLY)
target_include_directories(speechcodec INTERFACE "$<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>")

if(SKBUILD_PROJECT_NAME STREQUAL speechcodec)
  install(TARGETS speechcodec DESTINATION speechcodec)
  return()
endif()
set_target_properties(speechcodec PROPERTIES SOVERSION 0)
install(TARGETS speechcodec EXPORT speechcodec INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES src/codec/speechcodec.h TYPE INCLUDE)
install(EXPORT speechcodec NAMESPACE speechcodec:: FILE speechcodec-config.cmake
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/speechcodec)
