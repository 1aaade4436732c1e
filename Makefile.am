ACLOCAL_AMFLAGS = -I build-aux/m4
ARFLAGS = cr

helper_folder := $(shell realpath -m --relative-to='$(bindir)' '$(pkglibexecdir)')
AM_CPPFLAGS = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DSYSCONFDIR='"$(sysconfdir)"' \
	-DSOURCE_FOLDER='"$(srcdir)"' -DHELPER_FOLDER='"$(helper_folder)"' \
	$(CODEC_CFLAGS) $(PROGRAM_CFLAGS) $(PORTAUDIO_CFLAGS) $(CURL_CFLAGS)
# The two -fno flags let loops with sqrtf() or a comparison vectorise. They change no result.
AM_CFLAGS = -std=c11 -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla \
	-fno-math-errno -fno-trapping-math -fno-semantic-interposition $(COPY_CFLAGS)
if WERROR
AM_CFLAGS += -Werror
endif

# The engine: all that libspeechcodec holds.
noinst_LTLIBRARIES = libengine.la
libengine_la_SOURCES =
libengine_la_LIBADD = $(CODEC_LIBS)

if X86_KERNELS
AM_CPPFLAGS += -DHAVE_X86_KERNELS
noinst_LTLIBRARIES += libsse4.la libavx2.la libavx512.la libvnni.la
libsse4_la_SOURCES = dsp/kernels/x86/kernels_sse4.c
libsse4_la_CFLAGS = $(AM_CFLAGS) -msse4.1
libavx2_la_SOURCES = dsp/kernels/x86/kernels_avx2.c
libavx2_la_CFLAGS = $(AM_CFLAGS) -mavx2 -mfma
libavx512_la_SOURCES = dsp/kernels/x86/kernels_avx512.c
libavx512_la_CFLAGS = $(AM_CFLAGS) -mfma -mavx512f -mavx512bw
libvnni_la_SOURCES = $(libavx512_la_SOURCES)
libvnni_la_CFLAGS = $(libavx512_la_CFLAGS) -mavx512vnni -DWITH_VNNI
libengine_la_LIBADD += libsse4.la libavx2.la libavx512.la libvnni.la
endif
if ARM_KERNELS
AM_CPPFLAGS += -DHAVE_ARM_KERNELS
libengine_la_SOURCES += dsp/kernels/arm/kernels_neon.c
endif
if WASM_KERNELS
AM_CPPFLAGS += -DHAVE_WASM_KERNELS
AM_CFLAGS += -msimd128
libengine_la_SOURCES += dsp/kernels/wasm/kernels_simd128.c
endif

builtin = $(srcdir)/models/builtin
weights = $(builtin)/model.safetensors $(builtin)/natural.safetensors \
	$(builtin)/denoiser.safetensors $(builtin)-2/model.safetensors $(builtin)-2/encoder.safetensors \
	$(builtin)-2/natural.safetensors $(builtin)-2/denoiser.safetensors $(builtin)/music.safetensors
# The compiler does not report what the assembler includes.
src/codec/builtins.lo: $(weights)

if SHARED
lib_LTLIBRARIES = libspeechcodec.la
libspeechcodec_la_SOURCES =
libspeechcodec_la_LIBADD = libengine.la
libspeechcodec_la_LDFLAGS = -shared -version-info 2:0:2 -export-symbols-regex '^speechcodec_[a-z]'
endif
# An archive has no list of exports, so the engine becomes one object whose other names are local.
if STATIC
lib_LIBRARIES = libspeechcodec.a
libspeechcodec_a_SOURCES =
libspeechcodec_a_LIBADD = speechcodec.o
endif
CLEANFILES = speechcodec.o
speechcodec.o: libengine.la
	$(AM_V_GEN)$(LD) -r --force-group-allocation --whole-archive .libs/libengine.a -o $@ && \
		$(OBJCOPY) --wildcard --keep-global-symbol='speechcodec_[a-z]*' $@
include_HEADERS = src/codec/speechcodec.h
pkgconfig_DATA = speechcodec.pc

# The program, less its main(), so that tests can link it. It holds its own copy of the engine.
if PROGRAMS
noinst_LIBRARIES = libprogram.a
endif
libprogram_a_SOURCES =
libprogram_a_CFLAGS = $(AM_CFLAGS)
LDADD = libprogram.a libengine.la $(PROGRAM_LIBS)
pkglibexec_PROGRAMS =

include dsp/sources.am
include models/sources.am
include src/container/sources.am
include src/codec/sources.am
if GSTREAMER
include bindings/gstreamer/sources.am
endif
if PROGRAMS
include src/base/sources.am
include src/settings/sources.am
include src/formats/sources.am
include src/store/sources.am
include src/speech/sources.am
include src/convert/sources.am
include src/live/sources.am
include src/servers/sources.am
include src/daemon/sources.am
include src/cli/sources.am

$(addprefix src/servers/http/,libprogram_a-site.o): $(wildcard $(srcdir)/bindings/web/site/*) \
	$(addprefix $(srcdir)/,bindings/web/speechcodec.js examples/speech.flac LICENSE) $(builtin)/CARD.md
$(addprefix src/speech/tts/,libprogram_a-builtin_voice.o): $(builtin)/voice.safetensors

if WEB
enginedir = $(pkglibexecdir)
engine_DATA = engine.wasm
CLEANFILES += engine.wasm
# The host's flags do not suit WebAssembly.
engine.wasm: libengine.la $(srcdir)/bindings/web/glue.c
	$(AM_V_GEN)env -u CFLAGS -u LDFLAGS cmake -S $(srcdir) -B wasm --log-level=ERROR \
		--toolchain $(abs_srcdir)/cmake/wasm.cmake >/dev/null
	+$(AM_V_at)cmake --build wasm --target engine >/dev/null && cp wasm/web/engine.wasm $@
clean-local:
	rm -rf wasm
endif

bin_PROGRAMS = speechd speechctl
speechd_SOURCES = src/cli/speechd.c
# So that `make speechd` gives a program that works.
EXTRA_speechd_DEPENDENCIES = $(pkglibexec_PROGRAMS)
speechctl_SOURCES = src/cli/speechctl.c

noinst_PROGRAMS = tests/harness/synthetic_values bench/timer
tests_harness_synthetic_values_LDADD =

# Training calls the product's pitch tracker. -rpath makes libtool build a shared object.
noinst_LTLIBRARIES += libpitchbridge.la
libpitchbridge_la_SOURCES = train/pitch_bridge.c
libpitchbridge_la_LIBADD = libengine.la
libpitchbridge_la_LDFLAGS = -module -avoid-version -rpath /nowhere
endif

dist_man_MANS = man/speechcodec.3
dist_doc_DATA = NEWS README.md LICENSE models/builtin/CARD.md models/builtin/LICENSE.lexicon \
	 etc/speechd.conf etc/speechd-generic.conf \
	docs/benchmarks.md docs/formats.md docs/link.md docs/models.md docs/servers.md docs/service.md docs/speech.md \
	docs/architecture.md docs/home-assistant.md docs/training.md docs/decoding.md docs/quality.svg \
	docs/browser.md docs/gstreamer.md docs/library.md docs/python.md docs/voice.md docs/archives.md docs/radio.md \
	examples/roundtrip.c examples/spch.c
EXTRA_DIST = README CONTRIBUTING.md $(weights) \
	.ci .clang-format .clang-tidy CMakeLists.txt bench bindings debian etc \
	dsp/kernels/no_workers.c dsp/signal/bare_fft.c models/nn/builtin_only.c src/codec/no_folders.c cmake \
	examples scripts train $(builtin)/voice.safetensors $(builtin)-2/critics.safetensors

# Whole folders bring along what was built or run in them.
dist-hook:
	chmod -R u+w '$(distdir)'
	find '$(distdir)' \( -name __pycache__ -o -name .deps -o -name .libs -o -name .dirstamp \
		-o -name '*.[oa]' -o -name '*.l[oa]' -o -name '*.log' -o -name '*.trs' \) -prune \
		-exec rm -rf {} +
	cd '$(distdir)' && rm -f $(noinst_PROGRAMS) $(check_PROGRAMS) $(systemunit_DATA) $(userunit_DATA)

if PROGRAMS
dist_man_MANS += man/speechctl.1 man/speechd.1 man/speechd.conf.5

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
endif
