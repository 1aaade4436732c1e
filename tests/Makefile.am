# `make check` runs the C unit tests. scripts/test runs these and all the rest.

EXTRA_DIST += pyproject.toml tests
AM_CPPFLAGS += $(CMOCKA_CFLAGS)
tests/unit/%: LIBS += $(CMOCKA_LIBS)

check_PROGRAMS = tests/decoder_outputs tests/probe

if HAVE_CMOCKA
TESTS = $(unit_tests)
unit_tests = tests/unit/dsp tests/unit/echo tests/unit/jitter tests/unit/kernels tests/unit/library \
	tests/unit/radio tests/unit/pacer tests/unit/session tests/unit/barge tests/unit/text tests/unit/daemon \
	tests/unit/streams tests/unit/udp tests/unit/conformance
check_PROGRAMS += $(unit_tests)
tests_unit_daemon_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=clock_gettime,--wrap=speex_echo_state_init \
	-Wl,--wrap=speex_preprocess_state_init
tests_unit_udp_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=getaddrinfo
tests_unit_kernels_CPPFLAGS = $(AM_CPPFLAGS)
tests_unit_kernels_LDADD = $(LDADD)

if HAVE_SIMDE
check_LTLIBRARIES = tests/libemulated.la
tests_libemulated_la_SOURCES = dsp/kernels/x86/kernels_avx512.c dsp/kernels/wasm/kernels_simd128.c
tests_libemulated_la_CPPFLAGS = $(AM_CPPFLAGS) -DEMULATE_AVX512 -DWITH_VNNI -DEMULATE_WASM \
	-Dkernels_init_avx512_vnni=kernels_init_emulated
tests_libemulated_la_CFLAGS = $(AM_CFLAGS) -Wno-psabi
# Optimising it takes long, and crashes GCC 12.
dsp/kernels/x86/tests_libemulated% dsp/kernels/wasm/tests_libemulated%: CFLAGS = -Og -g
tests_unit_kernels_CPPFLAGS += -DHAVE_EMULATED_AVX512 -DHAVE_EMULATED_WASM
tests_unit_kernels_LDADD += tests/libemulated.la
endif
endif

if FUZZERS
# Tracing every comparison of the networks would leave the fuzzers a few inputs a second.
libprogram_a_CFLAGS += -fsanitize=fuzzer-no-link
src/container/%.lo: AM_CFLAGS += -fsanitize=fuzzer-no-link
src/codec/spch_%.lo src/codec/overlay.lo: AM_CFLAGS += -fsanitize=fuzzer-no-link
fuzzers = tests/fuzz/chat tests/fuzz/control tests/fuzz/form tests/fuzz/input tests/fuzz/model tests/fuzz/packet \
	tests/fuzz/music tests/fuzz/radio tests/fuzz/text tests/fuzz/wyoming tests/fuzz/ffmpeg tests/fuzz/room
check_PROGRAMS += $(fuzzers)
tests_fuzz_chat_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_control_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_ffmpeg_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_form_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_music_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_radio_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_room_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_text_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_input_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_model_SOURCES = tests/fuzz/model.c models/weights/safetensors.c models/weights/tensor.c
tests_fuzz_model_CFLAGS = $(AM_CFLAGS) -fsanitize=fuzzer-no-link
tests_fuzz_model_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_wyoming_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_packet_LDFLAGS = -fsanitize=fuzzer
endif
