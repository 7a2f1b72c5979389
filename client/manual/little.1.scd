little(1)

# NAME

little - gradients and training for networks of noisy on/off units

# SYNOPSIS

*little* _command_ [_options_]

# DESCRIPTION

A Little network is a set of noisy on/off units that all update at once. *little*
asks the daemon, *littled*(1), for the gradient of any long-run average cost, and
trains networks with it. It starts your own daemon when that is not running.

Results go to standard output and progress to standard error. A command that
starts a job follows it, and Ctrl-C cancels the job. Every command takes:

*--json*
	Print JSON, for scripts.

*--server* unix:_PATH_ | _HOST_:_PORT_
	Use this daemon in place of your own.

*--help*
	Show the command's options and an example.

# COMMANDS

; @COMMANDS@

# ENVIRONMENT

*LITTLE_HOME*
	Where your own daemon keeps its store, socket and log. The default is
	$XDG_STATE_HOME/little, or else ~/.local/state/little.

*LITTLE_SERVER*
	As *--server*.

*LITTLE_TOKEN_FILE*
	The token for a daemon at _HOST_:_PORT_.

*LITTLE_CA_FILE*
	The certificate to trust, in place of the system's authorities. It also
	turns TLS on for a loopback address.

# EXIT STATUS

*0*
	Done.

*1*
	The job failed or was cancelled, or the daemon cannot be reached.

*2*
	Bad usage or bad input; nothing was stored.

*3*
	A result was printed and saved, but it is not converged; it says why.

# SEE ALSO

*littled*(1), and the manual in the package's doc folder.
