/// What the functions of standard libraries do, as far as that bears on where time goes. The
/// runtimes of C, C++ and Fortran fall into the same classes.
#pragma once

enum library_class {
	LIBRARY_OTHER,
	/// libm, random numbers and Fortran's array intrinsics.
	LIBRARY_MATH,
	/// The BLAS, LAPACK and FFTW, where one call does the work of a nest of loops.
	LIBRARY_ALGEBRA,
	/// Copying, filling, comparing and searching memory and strings.
	LIBRARY_MEMORY,
	LIBRARY_ALLOCATE,
	LIBRARY_FREE,
	LIBRARY_OUTPUT,
	LIBRARY_INPUT,
	/// Opening files, reading options and the clock, and other things that are done once.
	LIBRARY_SYSTEM,
	/// Reporting an error, throwing, and ending the program.
	LIBRARY_FAILURE,
	/// Threads, OpenMP and MPI.
	LIBRARY_PARALLEL,
	/// Sorting and searching, which call back many times.
	LIBRARY_SORT,
	LIBRARY_CLASS_COUNT,
};

enum library_class library_class_of(const char *symbol);
