name: lastfm-small
loader: lastfm
users: 300
