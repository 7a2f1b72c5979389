littled(1)

# NAME

littled - the Little daemon

# SYNOPSIS

*littled* [_options_]

# DESCRIPTION

*littled* holds models and data sets, runs jobs on them, and keeps their history.
It speaks gRPC, as little.v1.Little, on a Unix socket in its home. It stays in
the foreground and logs to standard error. *little*(1) starts it when it is needed.

On SIGTERM or SIGINT, running jobs write a checkpoint and the daemon exits. They
carry on at the next start.

# OPTIONS

*--home* _DIR_
	The folder of the store and the socket. The default is LITTLE_HOME, else
	$XDG_STATE_HOME/little, else ~/.local/state/little.

*--threads* _N_
	The number of cores that jobs share. The default is all.

*--memory-mb* _N_
	The memory that jobs may take together.

*--socket-group* _GROUP_
	Let this group's members open the socket, which otherwise only its owner can.

*--http* _HOST_:_PORT_
	The loopback address of the dashboard and of /metrics, or *off*. By default
	they take a free port, and a new secret at each start.

*--listen* _HOST_:_PORT_
	Serve gRPC over TCP too. This needs a token, and TLS anywhere but on loopback.

*--token-file* _FILE_
	The token that callers over TCP must present.

*--tls-cert* _FILE_, *--tls-key* _FILE_
	The certificate and its key, as PEM. *little daemon credentials* makes them
	and the token.

*--launcher* _WORDS_
	The program and flags that start a job's MPI ranks; no shell reads them. The
	default is mpirun, on this machine. See cluster.md in the package's doc folder.

*--max-ranks* _N_
	The most ranks that running jobs may have together. The default is the number
	of cores, and at least 4.

*--rank-threads* _N_
	The threads of each rank. By default the ranks on a machine divide its cores.

*--help*, *--version*
	Print the options, or the version.

# ENVIRONMENT

*LITTLE_KERNEL*
	portable, avx2 or avx512, in place of the best that the CPU has.

# FILES

_little.db_
	The store, a SQLite database. Copy it with *little daemon backup*.

_little.sock_
	The socket.

_little.secret_
	The secret of the dashboard, with *--http*.

_little.log_
	The log of a daemon that *little* started.

# SEE ALSO

*little*(1), and operations.md in the package's doc folder.
