#include "predict/library_calls.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "predict/name_list.h"

/// The first class that matches wins.
static const struct {
	enum library_class class;
	const char *patterns;
} classes[] = {
	{LIBRARY_FAILURE,
	 "abort exit _exit _Exit quick_exit __assert* perror strerror* err errx warn warnx error "
	 "error_at_line longjmp _longjmp siglongjmp __longjmp_chk raise __stack_chk_fail "
	 "__cxa_throw __cxa_rethrow __cxa_*_exception __cxa_*_catch __cxa_bad_* "
	 "__cxa_pure_virtual __cxa_call_unexpected __clang_call_terminate _ZSt*__throw_* "
	 "_ZSt9terminatev _ZNSt*_error[CD]* _FortranAStop* _FortranAExit _FortranAAbort "
	 "_FortranAReportFatal* MPI_Abort mpi_abort_ xerbla_ _gfortran_*stop_* "
	 "_gfortran_*_error* _gfortran_abort _gfortran_exit_*"},
	{LIBRARY_SORT, "qsort qsort_r bsearch lfind lsearch tsearch tfind twalk"},
	{LIBRARY_PARALLEL,
	 "pthread_* sem_* thrd_* mtx_* cnd_* omp_* __kmpc_* GOMP_* MPI_* mpi_* _ZNSt6thread* "
	 "_ZNSt18condition_variable*"},
	{LIBRARY_ALLOCATE,
	 "malloc calloc realloc reallocarray aligned_alloc posix_memalign memalign strdup "
	 "strndup mmap mmap64 _Zn[wa]m* _FortranA*Allocate*"},
	{LIBRARY_FREE, "free munmap _Zd[la]Pv* _FortranA*Deallocate* _FortranADestroy*"},
	{LIBRARY_INPUT,
	 "read pread* readv recv* fread* __fread_chk fgets* fgetc* getc getc_unlocked getchar* "
	 "ungetc __uflow getline getdelim *scanf ato[ifl] atoll strto[dfl] strtoul* strtol[ld] "
	 "__isoc23_strto* feof* _ZNSi* _ZStrs* _ZSt7getline* _FortranAio*Input* "
	 "_gfortran_st_read* _gfortran_transfer_*[!e]"},
	{LIBRARY_SYSTEM,
	 "open* fopen* fdopen freopen* close* fclose fseek* ftell* lseek* rewind stat* fstat* "
	 "lstat* access unlink remove rename mkdir readdir* getenv setenv getopt* setlocale "
	 "*gettext *textdomain signal sigaction atexit __cxa_atexit __cxa_guard_* fork exec[lv]* "
	 "system popen wait* time clock clock_gettime gettimeofday getrusage times localtime* "
	 "strftime dlopen dlsym isatty _ZNSt8ios_base* _ZNSt6locale* _ZNSt*basic_?fstream* "
	 "_ZNSt13basic_filebuf* _FortranAioBeginOpen* _FortranAioBeginClose* "
	 "_FortranAioBeginInquire* _FortranAioSet* _FortranACpuTime _FortranASystemClock* "
	 "_FortranADateAndTime _FortranAGet* _FortranAProgram* _gfortran_st_open "
	 "_gfortran_st_close _gfortran_st_inquire _gfortran_st_rewind _gfortran_set_* "
	 "_gfortran_get* _gfortran_*_time* _gfortran_system_clock*"},
	{LIBRARY_OUTPUT,
	 "*printf *printf_chk puts fputs* putc* fputc* __overflow fwrite* fflush* write pwrite* "
	 "writev send* syslog _ZNSo* _ZStls* _ZSt16__ostream_insert* _ZSt4endl* "
	 "_FortranAio*Output* _gfortran_st_write* _gfortran_transfer_*_write"},
	{LIBRARY_MEMORY,
	 "mem* __mem*_chk bcmp bcopy bzero str* __str*_chk stpcpy wcs* wmem* mb*towc llvm.mem* "
	 "tolower toupper __ctype_* _ZNSt7__cxx1112basic_string* _ZNKSt7__cxx1112basic_string* "
	 "_ZSt*_Rb_tree_* _ZSt11_Hash_bytes* _FortranAAssign* _FortranACopy* _FortranACharacter* "
	 "_FortranATrim _FortranAIndex* _FortranAAdjust* _FortranAReshape _FortranASpread "
	 "_FortranAPack _FortranA?*shift* _FortranATranspose _gfortran_*string* _gfortran_*pack* "
	 "_gfortran_reshape* _gfortran_spread* _gfortran_*shift* _gfortran_adjust*"},
	{LIBRARY_MATH,
	 "llvm.* rand rand_r random ?rand48 __mul?c3 __div?c3 [sdcz]axpy_ [sdcz]scal_ "
	 "[sdcz]copy_ [sdcz]swap_ [sd]dot_ [sd]nrm2_ "
	 "_FortranADotProduct* _FortranASum* _FortranAProduct* _FortranAM??val* _FortranAM??loc* "
	 "_FortranANorm2* _FortranAMod* _FortranARandom* _FortranA?pow* "
	 "_gfortran_*m??loc* _gfortran_*random* _gfortran_pow_*"},
	{LIBRARY_ALGEBRA,
	 "cblas_* LAPACKE_* *fftw*_execute* [sdcz]g[ebt]??_ [sdcz]g[ebt]???_ [sdcz]p[obp]??_ "
	 "[sdcz]p[obp]???_ [sdcz][sh][yep]??_ [sdcz][sh][yep]???_ [sdcz]tr??_ [sdcz]tr???_ "
	 "_FortranAMatmul* _gfortran_matmul_*"},
};

/// Each also comes with "f" or "l" after it, and most with "c" before it.
static const char math_functions[] =
	"sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh sincos exp exp2 exp10 expm1 "
	"log log2 log10 log1p pow sqrt cbrt hypot erf erfc lgamma tgamma fmod remainder ldexp frexp "
	"modf lround lrint cabs carg j0 j1 y0 y1";

static bool is_math_function(const char *symbol)
{
	size_t length = strlen(symbol);
	bool has_suffix = text_ends_with(symbol, "f") || text_ends_with(symbol, "l");
	AUTO(memory_release) char *stem = string_copy_prefix(symbol, length - has_suffix);
	return name_list_matches(math_functions, symbol) ||
	       name_list_matches(math_functions, stem) ||
	       (stem[0] == 'c' && name_list_matches(math_functions, stem + 1));
}

enum library_class library_class_of(const char *symbol)
{
	for (size_t i = 0; i < ARRAY_LENGTH(classes); i++)
		if (name_list_matches(classes[i].patterns, symbol))
			return classes[i].class;
	return is_math_function(symbol) ? LIBRARY_MATH : LIBRARY_OTHER;
}
