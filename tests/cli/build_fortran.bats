#!/usr/bin/env bats
# Fortran, where two compilers need modules of their own.

load build

@test "every Fortran compiler gives a working program with IR and patch points" {
	write_fortran_program
	for compiler in gfortran f95 mpif90 flang-new-19; do
		rm -f ./*.mod
		for source in base doubling main; do
			hotseat cc $compiler -O2 -c $source.f90
		done
		hotseat cc $compiler base.o doubling.o main.o -o program
		equals "$(./program)" 42
		equals "$(sources_with_ir program)" "base.f90 doubling.f90 main.f90"
		has_patch_point program "$(nm program | grep -o '\w*doubling\w*twice')"
	done
}

@test "the user's modules are the plain compiler's, and no others appear" {
	write_fortran_program
	same_as_plain gfortran base.f90 doubling.f90 main.f90 -o program
	equals "$(sources_with_ir program)" "base.f90 doubling.f90 main.f90"
	mkdir plain
	gfortran -J plain -c base.f90 -o plain/base.o
	cmp base.mod plain/base.mod
}

@test "modules are followed when the build moves them, or hides those in between" {
	write_fortran_program
	mkdir private installed
	hotseat cc gfortran -Jprivate -c base.f90
	hotseat cc gfortran -J private -c doubling.f90
	mv private/doubling.mod installed
	rm -r private
	hotseat cc gfortran -I installed -c main.f90
	equals "$(sources_with_ir main.o)" main.f90
}

@test "a private change to a module does not strand the users that were not compiled again" {
	write_fortran_program
	sed -i 's/use doubling/use base\nuse doubling/' main.f90
	hotseat cc gfortran -c base.f90 doubling.f90
	cp base.mod before.mod
	sed -i 's/end module/integer, private :: hidden\n&/' base.f90
	hotseat cc gfortran -c base.f90
	cmp base.mod before.mod
	hotseat cc gfortran -c main.f90
	equals "$(sources_with_ir main.o)" main.f90
}

@test "a module that only an interface uses is found" {
	write_fortran_program
	cat >doubling.f90 <<-'END'
		module doubling
		contains
		  subroutine double(x)
		    use base
		    type(number) :: x
		  end subroutine
		end module
	END
	printf 'use doubling\nend\n' >main.f90
	for source in base doubling main; do
		hotseat cc gfortran -c $source.f90
	done
	equals "$(sources_with_ir main.o)" main.f90
}

@test "modules work without a home folder" {
	write_fortran_program
	for source in base doubling; do
		XDG_CACHE_HOME='' HOME=/dev/null hotseat cc gfortran -c $source.f90
	done
	equals "$(sources_with_ir doubling.o)" doubling.f90
}

@test "submodules find their ancestors" {
	cat >parent.f90 <<-'END'
		module parent
		  interface
		    module subroutine work(x)
		      real x
		    end subroutine
		  end interface
		end module
	END
	printf 'submodule (parent) child\nreal :: step = 1\nend submodule\n' >child.f90
	cat >grandchild.f90 <<-'END'
		submodule (parent : child) grandchild
		contains
		  module procedure work
		    x = x + step
		  end procedure
		end submodule
	END
	for source in parent child grandchild; do
		hotseat cc gfortran -c $source.f90
		equals "$(sources_with_ir $source.o)" $source.f90
	done
}

@test "old and preprocessed sources mean to flang what they mean to gfortran" {
	write_fortran_program
	hotseat cc gfortran -c base.f90
	mkdir source include
	printf '      USE\n     &  BASE\n' >source/uses.inc
	echo '#define PASTE(a, b) a/**/b' >include/paste.h
	cat >source/legacy.F <<-SOURCE
		#include "paste.h"
		C     USE NOTHING
		      SUBROUTINE PASTE(OLD,STYLE)(X)
		      INCLUDE 'uses.inc'
		      TYPE(NUMBER) N
		      INTEGER, PARAMETER :: CHECK = 1 / (KIND(X) / 8)
		#if !defined __GFORTRAN__ || LEVEL != 2
		      THIS IS NOT FORTRAN
		#endif
		      DO 10 I = 1, 3
		   10 X = MAX(X, $(printf '%70s' '') 1.0)
		      END
	SOURCE
	hotseat cc gfortran -std=legacy -fdefault-real-8 -ffixed-line-length-132 -Iinclude -DLEVEL=2 \
		-c source/legacy.F
	equals "$(sources_with_ir legacy.o)" source/legacy.F
}

@test "the IR of a file that the build preprocessed names the original" {
	mkdir source
	printf '#define ONE 1\n\nsubroutine set(x)\nx = ONE\nend\n' >source/set.F90
	gfortran -E source/set.F90 >set.f90
	hotseat cc gfortran -c set.f90
	equals "$(sources_with_ir set.o)" source/set.F90
	contains "$(stored_ir set.o)" "\"$PWD/source/set.F90\", i64 3,"
}

@test "the modules of MPI and OpenMP have IR from flang" {
	cat >ranks.f90 <<-'END'
		module ranks
		  use mpi
		end module
	END
	cat >main.f90 <<-'END'
		program main
		  use ranks
		  !$ use omp_lib
		  implicit none
		  integer :: rank, status, i
		  call mpi_comm_rank(mpi_comm_world, rank, status)
		  !$omp parallel do
		  do i = 1, 10
		    print *, omp_get_thread_num()
		  end do
		end program
	END
	printf "      SUBROUTINE OLD\n      INCLUDE 'omp_lib.h'\n      END\n" >old.f
	hotseat cc mpif90 -fopenmp -c ranks.f90 old.f
	equals "$(sources_with_ir old.o)" old.f
	hotseat cc mpif90 -fopenmp main.f90 ranks.o -o program
	equals "$(sources_with_ir program)" "ranks.f90 main.f90"
}

@test "what flang cannot take gets IR from gfortran, and so do its users" {
	cat >options.f90 <<-'END'
		module options
		  implicit none
		contains
		  integer function option_count()
		    option_count = iargc()
		  end function
		end module
	END
	cat >main.f90 <<-'END'
		program main
		  use mpi_f08
		  use options
		  print '(i0)', option_count()
		end program
	END
	run -0 hotseat build -- sh -c 'mpif90 -c options.f90 && mpif90 main.f90 options.o -o program'
	contains "$output" "kept the IR of 2 of 2 sources"
	contains "$output" "2 with approximate IR"
	contains "$(problem_of program options.f90)" iargc
	contains "$(problem_of program main.f90)" "mpi_f08 exists only in gfortran's format"
	equals "$(./program a b)" 2
}

@test "every function of a gfortran program is ranked from IR, generated ones too" {
	write_fortran_program
	sed -i 's/integer :: value/&\nreal, allocatable :: extra(:)/' base.f90
	printf 'subroutine first(x)\nx = 0\nentry second(x)\ndo i = 1, 9\ncall other(x)\nend do\nend\n' >old.f90
	printf 'subroutine other(x)\nprint *, x, iargc()\nend\n' >other.f90
	hotseat cc gfortran base.f90 doubling.f90 main.f90 old.f90 other.f90 -o program
	hotseat predict --json program >prediction.json
	holds prediction.json 'any(.functions[]; .symbol | test("__final_"))'
	holds prediction.json 'any(.functions[]; .symbol | test("^master"))'
	equals "$(jq -c '[.functions[] | select(.source != "model") | .symbol]' prediction.json)" "[]"
}
