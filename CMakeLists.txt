# libspeechcodec from nothing but a C compiler and libm. It opens no folders and no published models.
# The programs and the whole library are built by ./configure. See docs/library.md.
cmake_minimum_required(VERSION 3.16)
file(STRINGS configure.ac package REGEX "^AC_INIT")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${package}")
project(speechcodec VERSION ${version} LANGUAGES C)
include(GNUInstallDirs)

set(SPEECHCODEC_MODELS all CACHE STRING "The models to link in: all, none, builtin-1 or builtin-2")
option(SPEECHCODEC_ENCODER "Include the encoder" ON)
string(COMPARE EQUAL "${SPEECHCODEC_MODELS}" all all_models)
option(SPEECHCODEC_DENOISER "Include the models' denoising encoders" ${all_models})
string(REPLACE "," ";" models "${SPEECHCODEC_MODELS}")
foreach(model IN LISTS models)
  if(NOT model MATCHES "^(all|none|builtin-[12])$")
    message(FATAL_ERROR "SPEECHCODEC_MODELS takes all, none, builtin-1 or builtin-2, not ${model}")
  endif()
endforeach()

# The engine's sources are listed once, for Automake.
set(sources dsp/kernels/no_workers.c dsp/signal/bare_fft.c models/nn/builtin_only.c
  src/codec/no_folders.c)
foreach(folder dsp models src/container src/codec)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${folder}/sources.am)
  file(READ ${folder}/sources.am listing)
  string(REGEX MATCH "libengine_la_SOURCES[^=]*=([^\n]*\\\\\n)*[^\n]*" listing "${listing}")
  string(REGEX MATCHALL "[a-z0-9_/]+\\.c" listed "${listing}")
  list(APPEND sources ${listed})
endforeach()
list(FILTER sources EXCLUDE REGEX "moss|/(fft|workers|mapping|checkpoint|safetensors|options|folder)\\.c")

file(GLOB_RECURSE weights "${PROJECT_SOURCE_DIR}/models/*.safetensors")
set_source_files_properties(src/codec/builtins.c PROPERTIES OBJECT_DEPENDS "${weights}")

add_library(speechcodec ${sources})
add_library(speechcodec::speechcodec ALIAS speechcodec)
set_target_properties(speechcodec PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
target_include_directories(speechcodec PRIVATE .)
target_compile_definitions(speechcodec PRIVATE
  _GNU_SOURCE NO_THREADS PACKAGE_VERSION="${version}" SOURCE_FOLDER="${PROJECT_SOURCE_DIR}"
  WITH_BUILTIN_1=$<OR:${all_models},$<IN_LIST:builtin-1,$<TARGET_PROPERTY:MODELS>>>
  WITH_BUILTIN_2=$<OR:${all_models},$<IN_LIST:builtin-2,$<TARGET_PROPERTY:MODELS>>>
  WITH_ENCODER=$<BOOL:${SPEECHCODEC_ENCODER}>
  WITH_DENOISERS=$<AND:$<BOOL:${SPEECHCODEC_ENCODER}>,$<BOOL:${SPEECHCODEC_DENOISER}>>)
set_property(TARGET speechcodec PROPERTY MODELS ${models})
# Even in a debug build, since the codec needs the speed.
target_compile_options(speechcodec PRIVATE
  -std=c11 -O3 -fno-fast-math -fno-math-errno -fno-trapping-math)

function(add_kernels source)
  target_sources(speechcodec PRIVATE ${source})
  set_source_files_properties(${source} PROPERTIES COMPILE_OPTIONS "${ARGN}")
endfunction()

if(CMAKE_SYSTEM_PROCESSOR STREQUAL wasm32)
  include(bindings/web/module.cmake)
  return()
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  target_compile_definitions(speechcodec PRIVATE HAVE_X86_KERNELS)
  set(avx512 -mfma -mavx512f -mavx512bw)
  configure_file(dsp/kernels/x86/kernels_avx512.c kernels_vnni.c COPYONLY)
  add_kernels(dsp/kernels/x86/kernels_sse4.c -msse4.1)
  add_kernels(dsp/kernels/x86/kernels_avx2.c -mavx2 -mfma)
  add_kernels(dsp/kernels/x86/kernels_avx512.c ${avx512})
  add_kernels("${PROJECT_BINARY_DIR}/kernels_vnni.c" ${avx512} -mavx512vnni -DWITH_VNNI)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64|ARM64")
  target_compile_definitions(speechcodec PRIVATE HAVE_ARM_KERNELS)
  add_kernels(dsp/kernels/arm/kernels_neon.c)
endif()
if(MINGW AND CMAKE_C_COMPILER_ID STREQUAL GNU)
  # GCC does not align Windows' stack for AVX.
  target_compile_options(speechcodec PRIVATE -Wa,-muse-unaligned-vector-move)
  # Or the DLL would need one of GCC's beside it.
  target_link_options(speechcodec PRIVATE -static-libgcc)
endif()

include(cmake/names.cmake)
set_target_properties(speechcodec PROPERTIES POSITION_INDEPENDENT_CODE ON)
if(NOT WIN32)
  target_link_libraries(speechcodec PRIVATE m)
endif()
configure_file(src/codec/speechcodec.h include/speechcodec.h COPYONLY)
target_include_directories(speechcodec INTERFACE "$<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>")

if(SKBUILD_PROJECT_NAME STREQUAL speechcodec)
  install(TARGETS speechcodec DESTINATION speechcodec)
else()
  include(cmake/install.cmake)
endif()
