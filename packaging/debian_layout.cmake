# Run by CPack on the staged files, to put them where Debian looks.
set(share ${CPACK_TEMPORARY_DIRECTORY}/usr/share)
file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
file(RENAME ${share}/doc/pqfmt/LICENSE ${share}/doc/pqfmt/copyright)
file(CREATE_LINK copyright ${share}/doc/pqfmt/LICENSE SYMBOLIC) # The README links to it.
execute_process(COMMAND gzip -9 --no-name --recursive ${share}/man COMMAND_ERROR_IS_FATAL ANY)
