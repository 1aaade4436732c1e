AC_INIT([speechd], [2.0.0])
AC_CONFIG_SRCDIR([src/cli/speechd.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([build-aux/m4])
AM_INIT_AUTOMAKE([foreign subdir-objects -Wall -Wno-portability])
AM_SILENT_RULES([yes])
AC_CANONICAL_HOST

dnl GCC 12 vectorises the plain loops only at -O3.
: "${CFLAGS=-O3 -g}"
AC_PROG_CC
AM_PROG_AR
LT_INIT([pic-only])
AM_CONDITIONAL([SHARED], [test "$enable_shared" = yes])
AM_CONDITIONAL([STATIC], [test "$enable_static" = yes])
AC_CHECK_TOOL([OBJCOPY], [objcopy])
AC_SEARCH_LIBS([exp], [m])
AC_SEARCH_LIBS([pthread_create], [pthread])

PKG_CHECK_MODULES([CODEC], [kissfft-float jansson libsodium])
AC_ARG_ENABLE([programs], [AS_HELP_STRING([--disable-programs], [build only libspeechcodec])])
AM_CONDITIONAL([PROGRAMS], [test "$enable_programs" != no])
AS_IF([test "$enable_programs" != no], [
    PKG_CHECK_MODULES([PROGRAM], [sndfile >= 1.1 flac >= 1.4 libmpg123 opus vorbisenc vorbis ogg
                                  speexdsp libconfig libpng libpcre2-8 zlib libisal libmd
                                  libmicrohttpd >= 0.9.74])
    AC_CHECK_LIB([sonic], [sonicCreateStream], [PROGRAM_LIBS="$PROGRAM_LIBS -lsonic"],
                 [AC_MSG_ERROR([libsonic is missing])])
    AC_CHECK_LIB([wslay], [wslay_event_recv], [PROGRAM_LIBS="$PROGRAM_LIBS -lwslay"],
                 [AC_MSG_ERROR([libwslay is missing])])
    dnl Only the helper programs link these two, which would slow every start.
    PKG_CHECK_MODULES([PORTAUDIO], [portaudio-2.0])
    PKG_CHECK_MODULES([CURL], [libcurl >= 7.85])
])
PKG_CHECK_MODULES([GSTREAMER], [gstreamer-audio-1.0 >= 1.20 gstreamer-tag-1.0 opus],
                  [have_gstreamer=$enable_shared], [have_gstreamer=no])
AM_CONDITIONAL([GSTREAMER], [test "$have_gstreamer" = yes])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])
PKG_INSTALLDIR

AM_CONDITIONAL([X86_KERNELS], [test "$host_cpu" = x86_64])
AM_CONDITIONAL([ARM_KERNELS], [test "$host_cpu" = aarch64])
AM_CONDITIONAL([WASM_KERNELS], [test "$host_cpu" = wasm32])
AC_CHECK_HEADER([simde/x86/avx512.h], [have_simde=yes], [have_simde=no], [ ])
AM_CONDITIONAL([HAVE_SIMDE], [test "$have_simde" = yes])

dnl GCC copies arrays of a known size with "rep movsq", which is slow to start on AMD's processors.
saved_CFLAGS=$CFLAGS
CFLAGS="$CFLAGS -Werror -mstringop-strategy=libcall"
AC_COMPILE_IFELSE([AC_LANG_PROGRAM()], [AC_SUBST([COPY_CFLAGS], [-mstringop-strategy=libcall])])
CFLAGS=$saved_CFLAGS

dnl The daemon's page runs the codec in WebAssembly.
AC_ARG_ENABLE([web], [AS_HELP_STRING([--disable-web], [build no WebAssembly for the daemon's page])])
AS_IF([test "$enable_web" != no], [
    AC_MSG_CHECKING([for CMake, llvm-ar, and a Clang that links WebAssembly])
    echo 'int main(void) { return 0; }' >conftest.c
    AS_IF([{ cmake --version && "$(clang -print-prog-name=llvm-ar)" --version &&
             clang --target=wasm32-wasi conftest.c -o conftest.wasm; } >&AS_MESSAGE_LOG_FD 2>&1],
          [enable_web=yes], [enable_web=no])
    AC_MSG_RESULT([$enable_web])
])
AM_CONDITIONAL([WEB], [test "$enable_web" = yes])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AM_CONDITIONAL([WERROR], [test "$enable_werror" = yes])
AC_ARG_ENABLE([fuzzers], [AS_HELP_STRING([--enable-fuzzers], [build the fuzzers (needs clang)])])
AM_CONDITIONAL([FUZZERS], [test "$enable_fuzzers" = yes])

dnl The settings are in /etc wherever the program is, unless a prefix or a folder is asked for.
AS_IF([test "$sysconfdir" = '${prefix}/etc'],
      [AS_CASE([$prefix], [NONE|/usr|/usr/local], [sysconfdir=/etc])])

AC_CONFIG_FILES([Makefile speechcodec.pc:src/codec/speechcodec.pc.in])
AC_OUTPUT
