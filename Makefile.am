ACLOCAL_AMFLAGS = -I build-aux/m4
ARFLAGS = cr

AM_CPPFLAGS = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DSYSCONFDIR='"$(sysconfdir)"' \
	-DSOURCE_FOLDER='"$(srcdir)"' $(CODEC_CFLAGS) $(PROGRAM_CFLAGS) $(ON_DEMAND_CFLAGS)
# The two -fno flags let loops with sqrtf() or a comparison vectorise. They change no result.
AM_CFLAGS = -std=c11 -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla \
	-fno-math-errno -fno-trapping-math -fno-semantic-interposition
if WERROR
AM_CFLAGS += -Werror
endif

# The engine: all that libspeechcodec holds.
noinst_LTLIBRARIES = libengine.la
libengine_la_SOURCES = \
	dsp/biquad.c dsp/biquad.h dsp/bytes.h dsp/cpu.c dsp/cpu.h dsp/fft.c dsp/fft.h dsp/fixed.c \
	dsp/fixed.h dsp/framing.h dsp/kernels.c dsp/kernels.h dsp/pitch.c dsp/pitch.h dsp/random.h \
	dsp/range_coder.c dsp/range_coder.h dsp/spectrogram.c dsp/spectrogram.h dsp/synthesis.c \
	dsp/synthesis.h dsp/vector.h dsp/vector_attention.h dsp/vector_fixed.h \
	dsp/vector_kernels.h dsp/vector_matmul.h dsp/workers.c dsp/workers.h \
	models/arena.c models/arena.h models/arithmetic.c models/arithmetic.h models/attention.c \
	models/attention.h models/builtin.c models/builtin.h models/cascade.c models/cascade.h \
	models/concealer.c models/concealer.h models/detector.c models/detector.h models/engine.h \
	models/error.c models/error.h models/heads.c models/heads.h models/linear.c \
	models/linear.h models/loader.c models/loader.h models/moss_codec.c models/moss_codec.h \
	models/packing.c models/packing.h models/patch_encoder.c models/patch_encoder.h \
	models/prosody.c models/prosody.h models/pulse_model.c models/pulse_model.h \
	models/quantizer.c models/quantizer.h models/residual_quantizer.c \
	models/residual_quantizer.h models/stage.c models/stage.h models/stage_loader.c \
	models/stage_loader.h models/staged_decoder.c models/staged_decoder.h models/stopper.h \
	models/weights/checkpoint.c models/weights/checkpoint.h models/weights/mapping.c \
	models/weights/mapping.h models/weights/safetensors.c models/weights/safetensors.h \
	models/weights/tensor.c models/weights/tensor.h \
	src/codec/about.c src/codec/compressor.c src/codec/decoder.c src/codec/encoder.c \
	src/codec/internal.h src/codec/model.c src/codec/moss_streams.c src/codec/packet.c \
	src/codec/pulse_decoder.c src/codec/pulse_encoder.c src/codec/speechcodec.h
libengine_la_LIBADD = $(CODEC_LIBS)

if X86_KERNELS
AM_CPPFLAGS += -DHAVE_X86_KERNELS
noinst_LTLIBRARIES += libavx2.la libavx512.la libvnni.la
libavx2_la_SOURCES = dsp/x86/kernels_avx2.c
libavx2_la_CFLAGS = $(AM_CFLAGS) -mavx2 -mfma
libavx512_la_SOURCES = dsp/x86/kernels_avx512.c
libavx512_la_CFLAGS = $(AM_CFLAGS) -mfma -mavx512f -mavx512bw
libvnni_la_SOURCES = $(libavx512_la_SOURCES)
libvnni_la_CFLAGS = $(libavx512_la_CFLAGS) -mavx512vnni -DWITH_VNNI
libengine_la_LIBADD += libavx2.la libavx512.la libvnni.la
endif
if ARM_KERNELS
AM_CPPFLAGS += -DHAVE_ARM_KERNELS
libengine_la_SOURCES += dsp/arm/kernels_neon.c
endif

weights = $(srcdir)/models/builtin/model.safetensors
BUILT_SOURCES = builtin_weights.h
CLEANFILES = builtin_weights.h
builtin_weights.h: $(weights)
	$(AM_V_GEN){ echo '#define BUILTIN_WEIGHTS_PATH "$(weights)"'; \
	echo "#define BUILTIN_WEIGHTS_SIZE $$(wc -c <$(weights))"; \
	echo "#define BUILTIN_WEIGHTS_SHA256 $$(sha256sum <$(weights) | cut -c-64 | sed 's/../0x&,/g')"; \
	} >$@
models/builtin.lo: builtin_weights.h

lib_LTLIBRARIES = libspeechcodec.la
libspeechcodec_la_SOURCES =
libspeechcodec_la_LIBADD = libengine.la
libspeechcodec_la_LDFLAGS = -version-info 0:0:0 -export-symbols-regex '^speechcodec_'
include_HEADERS = src/codec/speechcodec.h
pkgconfig_DATA = speechcodec.pc

# The program, less its main(), so that tests can link it. It holds its own copy of the engine.
noinst_LIBRARIES = libprogram.a
libprogram_a_SOURCES = \
	dsp/mel.c dsp/mel.h dsp/resampler.c dsp/resampler.h dsp/ring.c dsp/ring.h \
	models/clip_encoder.c models/clip_encoder.h models/language_model.c \
	models/language_model.h models/sampler.c models/sampler.h models/speech_heads.c \
	models/speech_heads.h models/speech_model.c models/speech_model.h models/whisper.c \
	models/whisper.h \
	models/text/byte_tokenizer.c models/text/byte_tokenizer.h models/text/merging.c \
	models/text/merging.h models/text/sentencepiece.c models/text/sentencepiece.h \
	models/text/splitter.c models/text/splitter.h models/text/utf8.c models/text/utf8.h \
	models/weights/binder.c models/weights/binder.h models/weights/bundle.c \
	models/weights/bundle.h models/weights/constants.c models/weights/constants.h \
	models/weights/import.c models/weights/import.h models/weights/mil.c models/weights/mil.h \
	models/weights/pickle.c models/weights/pickle.h models/weights/torch_archive.c \
	models/weights/torch_archive.h models/weights/zip.c models/weights/zip.h \
	src/assistant/answer.c src/assistant/answer.h src/assistant/assistant.c \
	src/assistant/assistant.h src/assistant/barge.c src/assistant/barge.h src/assistant/chat.c \
	src/assistant/chat.h src/assistant/dialogue.c src/assistant/dialogue.h \
	src/audio/adapter.c src/audio/adapter.h src/audio/converter.c src/audio/converter.h \
	src/audio/flac_reader.c src/audio/mp3_reader.c src/audio/ogg_codec.h src/audio/ogg_opus.c \
	src/audio/ogg_reader.c src/audio/ogg_vorbis.c src/audio/pcm.c src/audio/pcm.h \
	src/audio/pcm_writer.c src/audio/reader.c src/audio/reader.h src/audio/sndfile_reader.c \
	src/audio/sndfile_writer.c src/audio/stretcher.c src/audio/stretcher.h \
	src/audio/wav_blocks.c src/audio/wav_blocks.h src/audio/wav_reader.c src/audio/writer.c \
	src/audio/writer.h \
	src/base/clock.h src/base/exit.c src/base/exit.h src/base/log.c src/base/log.h \
	src/base/threads.c src/base/threads.h src/base/turn.c src/base/turn.h src/base/words.c \
	src/base/words.h \
	src/codes/encoding.c src/codes/encoding.h src/codes/npy_header.c src/codes/npy_header.h \
	src/codes/npy_reader.c src/codes/npy_writer.c src/codes/packets.c src/codes/spch.c \
	src/codes/spch.h src/codes/spch_reader.c src/codes/spch_writer.c src/codes/stream.c \
	src/codes/stream.h \
	src/control/client.c src/control/client.h src/control/line.c src/control/line.h \
	src/control/server.c src/control/server.h src/control/socket_path.c \
	src/control/socket_path.h \
	src/convert/activity.c src/convert/activity.h src/convert/audio_sink.c \
	src/convert/audio_sink.h src/convert/audio_source.c src/convert/audio_source.h \
	src/convert/batch.c src/convert/canvas.c src/convert/canvas.h src/convert/convert.c \
	src/convert/corpus.c src/convert/corpus.h src/convert/detect.c src/convert/detect.h \
	src/convert/info.c src/convert/job.h src/convert/picture.c src/convert/picture.h \
	src/convert/progress.c src/convert/progress.h src/convert/sonogram.c \
	src/convert/sonogram.h \
	src/daemon/announcer.c src/daemon/announcer.h src/daemon/chain.c src/daemon/chain.h \
	src/daemon/daemon.c src/daemon/daemon.h src/daemon/meters.c src/daemon/meters.h \
	src/daemon/notify.c src/daemon/notify.h src/daemon/pipeline.c src/daemon/pipeline.h \
	src/daemon/playback.c src/daemon/playback.h src/daemon/player.c src/daemon/player.h \
	src/daemon/services.c src/daemon/services.h src/daemon/signals.c src/daemon/signals.h \
	src/daemon/state.c src/daemon/state.h src/daemon/status.c src/daemon/status.h \
	src/devices/child.c src/devices/child.h src/devices/devices.c src/devices/devices.h \
	src/devices/driver.c src/devices/echo.c src/devices/echo.h src/devices/pacer.c \
	src/devices/pacer.h src/devices/portaudio_library.c src/devices/portaudio_library.h \
	src/devices/shared.h src/devices/supervisor.c src/devices/supervisor.h \
	src/io/address.c src/io/address.h src/io/descriptor.c src/io/descriptor.h \
	src/io/embedded.h src/io/input.c src/io/input.h src/io/library.c src/io/library.h \
	src/io/listener.c src/io/listener.h src/io/ogg_page.c src/io/ogg_page.h src/io/output.c \
	src/io/output.h src/io/path.c src/io/path.h \
	src/link/gate.c src/link/gate.h src/link/jitter.c src/link/jitter.h src/link/key.c \
	src/link/key.h src/link/link.c src/link/link.h src/link/route.c src/link/route.h \
	src/link/session.c src/link/session.h src/link/wire.c src/link/wire.h \
	src/network/array.c src/network/array.h src/network/kinds.c src/network/kinds.h \
	src/network/network.c src/network/network.h \
	src/options.c src/options.h src/planning.c src/planning.h \
	src/recognition/recognizer.c src/recognition/recognizer.h src/recognition/segmenter.c \
	src/recognition/segmenter.h src/recognition/subtitles.c src/recognition/subtitles.h \
	src/recognition/transcriber.c src/recognition/transcriber.h src/recognition/transcript.c \
	src/recognition/transcript.h src/recognition/vocabulary.c src/recognition/vocabulary.h \
	src/servers/exchange.c src/servers/exchange.h src/servers/file_routes.c src/servers/http.c \
	src/servers/http.h src/servers/info_routes.c src/servers/microhttpd_library.c \
	src/servers/microhttpd_library.h src/servers/routes.h src/servers/speech_route.c \
	src/servers/task.c src/servers/task.h src/servers/wyoming.c src/servers/wyoming.h \
	src/servers/wyoming_event.c src/servers/wyoming_event.h src/servers/wyoming_info.c \
	src/servers/wyoming_session.c src/servers/wyoming_session.h \
	src/settings/load.c src/settings/load.h src/settings/settings.c src/settings/settings.h \
	src/settings/source_text.c src/settings/source_text.h \
	src/store/audition.c src/store/catalogue.c src/store/catalogue.h src/store/commands.h \
	src/store/curl_library.c src/store/curl_library.h src/store/fetch.c src/store/hub.c \
	src/store/hub.h src/store/listing.c src/store/opening.c src/store/opening.h \
	src/store/store.c src/store/store.h \
	src/voice/cleaning.c src/voice/cleaning.h src/voice/command_voice.c src/voice/guard.c \
	src/voice/guard.h src/voice/moss_voice.c src/voice/numbers.c src/voice/numbers.h \
	src/voice/say.c src/voice/say.h src/voice/sentences.c src/voice/sentences.h \
	src/voice/speaker.c src/voice/speaker.h src/voice/spelling.c src/voice/spelling.h \
	src/voice/talkers.c src/voice/talkers.h src/voice/voice.c src/voice/voice.h
libprogram_a_CFLAGS = $(AM_CFLAGS)
LDADD = libprogram.a libengine.la $(PROGRAM_LIBS)

# The compiler does not report what the assembler includes.
$(addprefix src/servers/,libprogram_a-info_routes.o): $(srcdir)/src/servers/page.html

bin_PROGRAMS = speechd speechctl
speechd_SOURCES = src/speechd.c
speechctl_SOURCES = src/speechctl.c

noinst_PROGRAMS = bench/synthetic_values bench/timer
bench_synthetic_values_LDADD =

# Training calls the product's pitch tracker. -rpath makes libtool build a shared object.
noinst_LTLIBRARIES += libpitchbridge.la
libpitchbridge_la_SOURCES = train/pitch_bridge.c
libpitchbridge_la_LIBADD = libengine.la
libpitchbridge_la_LDFLAGS = -module -avoid-version -rpath /nowhere

dist_man_MANS = \
	man/speechcodec.3 man/speechctl.1 man/speechd.1 man/speechd.conf.5
dist_doc_DATA = README.md LICENSE models/builtin/CARD.md etc/speechd.conf etc/speechd-generic.conf \
	docs/benchmarks.md docs/formats.md docs/link.md docs/models.md docs/servers.md docs/service.md docs/speech.md \
	docs/architecture.md docs/home-assistant.md docs/training.md docs/decoding.md docs/quality.svg \
	examples/roundtrip.c
EXTRA_DIST = src/servers/page.html README $(weights) .ci .clang-format .clang-tidy bench debian etc \
	examples scripts train

# Whole folders bring along what was built or run in them.
dist-hook:
	chmod -R u+w '$(distdir)'
	find '$(distdir)' \( -name __pycache__ -o -name .deps -o -name .libs -o -name .dirstamp \
		-o -name '*.[oa]' -o -name '*.l[oa]' -o -name '*.log' -o -name '*.trs' \) -prune \
		-exec rm -rf {} +
	cd '$(distdir)' && rm -f $(noinst_PROGRAMS) $(check_PROGRAMS) $(systemunit_DATA) $(userunit_DATA)

systemunitdir = $(prefix)/lib/systemd/system
userunitdir = $(prefix)/lib/systemd/user
systemunit_DATA = etc/system/speechd.service
userunit_DATA = etc/user/speechd.service
CLEANFILES += $(systemunit_DATA) $(userunit_DATA)
etc/%/speechd.service: $(srcdir)/etc/%/speechd.service.in Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && sed 's|@bindir[@]|$(bindir)|' $< >$@

# Settings that are already there stay, and uninstalling removes only an unchanged sample.
sample = $(srcdir)/etc/speechd.conf
installed_settings = $(DESTDIR)$(sysconfdir)/speechd.conf
install-data-local:
	$(MKDIR_P) '$(DESTDIR)$(sysconfdir)'
	test -e '$(installed_settings)' || test -L '$(installed_settings)' || \
		$(INSTALL_DATA) $(sample) '$(installed_settings)'
uninstall-local:
	! cmp -s $(sample) '$(installed_settings)' || rm '$(installed_settings)'

include tests/Makefile.am
