# The WebAssembly module. scripts/build-web runs this, and leaves two folders in the build tree:
# web/, the player's site, and npm/, the module's package.
target_compile_options(speechcodec PUBLIC -msimd128 -mbulk-memory -mnontrapping-fptoint)
target_compile_definitions(speechcodec PRIVATE HAVE_WASM_KERNELS)
add_kernels(dsp/kernels/wasm/kernels_simd128.c)
include(cmake/names.cmake)

set(exports strerror model_name player_seek player_read_float player_error reader_seek reader_model
  reader_next_tag receive receiver_play receiver_destroy _fft_create _fft_to_bins)
list(TRANSFORM exports PREPEND speechcodec_)
list(APPEND exports malloc free)
list(TRANSFORM exports PREPEND LINKER:--export=)

function(add_module target name)
  add_executable(${target} bindings/web/glue.c ${ARGN})
  target_include_directories(${target} PRIVATE .)
  target_compile_options(${target} PRIVATE -O2 "SHELL:-include \"${PROJECT_BINARY_DIR}/names.h\"")
  target_link_libraries(${target} PRIVATE speechcodec)
  target_link_options(${target} PRIVATE -mexec-model=reactor ${exports}
    LINKER:--stack-first,-z,stack-size=1048576,--strip-all)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name} SUFFIX .wasm RUNTIME_OUTPUT_DIRECTORY web)
endfunction()

add_module(module speechcodec)
# The engine alone: a table of models without weights takes the place of the library's.
add_module(engine engine src/codec/builtins.c)
target_compile_definitions(engine PRIVATE _GNU_SOURCE NO_THREADS SOURCE_FOLDER="${PROJECT_SOURCE_DIR}"
  WITH_BUILTIN_1=0 WITH_BUILTIN_2=0 WITH_DENOISERS=0)

file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/web")
file(GLOB site CONFIGURE_DEPENDS bindings/web/site/*)
foreach(file IN LISTS site ITEMS bindings/web/speechcodec.js LICENSE models/builtin/CARD.md)
  configure_file(${file} web/ COPYONLY)
endforeach()
configure_file(examples/speech.flac web/sample.flac COPYONLY)
file(WRITE "${PROJECT_BINARY_DIR}/web/site.json" "{\"daemon\": false}\n")
foreach(part model natural)
  configure_file(models/builtin/${part}.safetensors web/models/builtin-1/${part}.safetensors COPYONLY)
endforeach()
foreach(part model natural encoder)
  configure_file(models/builtin-2/${part}.safetensors web/models/builtin-2/${part}.safetensors COPYONLY)
endforeach()

foreach(file bindings/web/speechcodec.js bindings/web/speechcodec.d.ts LICENSE models/builtin/CARD.md)
  get_filename_component(name ${file} NAME)
  configure_file(${file} npm/${name} COPYONLY)
endforeach()
configure_file(docs/browser.md npm/README.md COPYONLY)
configure_file(bindings/web/package.json.in npm/package.json @ONLY)
add_custom_command(TARGET module POST_BUILD COMMAND ${CMAKE_COMMAND} -E copy web/speechcodec.wasm npm)
