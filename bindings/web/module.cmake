# The WebAssembly module and its page, in web/ of the build tree. scripts/build-web runs this.
target_compile_options(speechcodec PUBLIC -msimd128 -mbulk-memory -mnontrapping-fptoint)
target_compile_definitions(speechcodec PRIVATE HAVE_WASM_KERNELS)
add_kernels(dsp/kernels/wasm/kernels_simd128.c)

add_executable(module bindings/web/glue.c)
target_include_directories(module PRIVATE .)
target_compile_options(module PRIVATE -O2)
target_link_libraries(module PRIVATE speechcodec)
set(exports malloc free fft_create fft_to_bins speechcodec_strerror speechcodec_model_name
  speechcodec_player_seek speechcodec_player_read_float speechcodec_player_error)
list(TRANSFORM exports PREPEND LINKER:--export=)
target_link_options(module PRIVATE -mexec-model=reactor ${exports}
  LINKER:--stack-first,-z,stack-size=1048576,--strip-all)
set_target_properties(module PROPERTIES
  OUTPUT_NAME speechcodec SUFFIX .wasm RUNTIME_OUTPUT_DIRECTORY web)

foreach(name clips.js index.html page.css page.js player.js speechcodec.js)
  configure_file(bindings/web/${name} web/${name} COPYONLY)
endforeach()
configure_file(examples/speech.flac web/sample.flac COPYONLY)
