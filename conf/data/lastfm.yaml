name: lastfm
loader: lastfm
