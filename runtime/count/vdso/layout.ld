/* One segment that cannot be written: the C library would otherwise relocate the dynamic section,
   which Go's runtime then misreads. */
PHDRS
{
	all PT_LOAD FILEHDR PHDRS FLAGS(5);
	dynamic PT_DYNAMIC FLAGS(4);
	frames PT_GNU_EH_FRAME;
}

SECTIONS
{
	. = SIZEOF_HEADERS;
	.dynamic : { *(.dynamic) } :all :dynamic
	.hash : { *(.hash) } :all
	.note : { *(.note.*) } :all
	.eh_frame_hdr : { *(.eh_frame_hdr) } :all :frames
	.eh_frame : { *(.eh_frame) } :all
	.text : { *(.text) }
}

VERSION
{
	LINUX_2.6 { global: __vdso_*; local: *; };
}
