# Words that sites of each category are named with. They were written by a language model from general knowledge, to
# make up for lists that are small and old (piracy), mostly mirrors of a few casinos (gambling), or mostly English.
# The starter learns from names made of one `telling` word or two `usual` ones, perhaps with a `filler`.
# In a word, # is any digit and ? any letter: casinos register numbered names by the thousand.
piracy:
  suffixes: >-
    com com com com com net net org org to to cc me tv io co ws is in ru info xyz site online club pro live vip top
    fun lol sx se si la li pw one cx nz ch watch biz eu icu cam sbs stream app
  telling: >-
    torrent torrents torrentz torrenty warez crack cracks cracked keygen nulled repack repacks piratebay pirate
    putlocker 123movies fmovies gomovies solarmovie yesmovies soap2day primewire couchtuner kissanime gogoanime
    kickass rarbg yify yts 1337x limetorrent libgen scihub movierulz tamilrockers filmy filmyzilla cuevana
    pelis peliculas filmes filmi filmizle dizi flix flixer flixhd movies moviez mp3 mp3s mp4 mkv flac ddl dvdrip
    bluray x264 1080p hdrip hdfilm kino kinogo lordfilm serial seriale serien anime animes manga manhwa doujin dorama
    kdrama dramacool phim nonton layarkaca lk21 bioskop sinema streamz streams iptv rojadirecta crackstreams
    streameast buffstreams sportsurge futemax yallashoot koora descargar descargas baixar assistir telecharger
    scarica skachat subtitles fansub roms isoz modapk apkmod leech debrid ytmp3 songspk djmaza pagalworld
    vostfr telechargement filmeonline filmovi filmy serialy seriados pelicula stahuj filmek sorozat ganzerfilm
    bollywood tollywood hindimovie mixtapes ringtones ebooks epub audiobookbay
  usual: >-
    movie film films cine cinema series episodes tv show shows watch stream streaming download downloads dl songs
    song music tunes beats lossless video vid tube toon cartoon comics novel scans ebook pdf apk iso rom games
    soft hd 4k full free online hindi tamil telugu punjabi latino futbol soccer nba nfl sports tracker magnet seed
    upload share links regarder voir complet vf ver gucken izle smotret guarda scan subs
  filler: >-
    free hd full online watch my the best top new all get go mega max super ultra hub zone world land bay box planet
    mania maza plus pro x z 4u 4k 24 123 365 2 1 now hq city king club site web gratis gratuit kostenlos latest
gambling:
  suffixes: >-
    com com com com com com com com net net org vip xyz top cc co io bet casino club site online live pro info me win
    app fun games shop store lol icu sbs cfd click ru de
  telling: >-
    casino casinos kasino cassino cazino kasyno bet bets betting 1xbet sportsbook bookmaker bookie poker slot slots
    jackpot roulette blackjack baccarat bingo lotto lottery togel toto gacor judi maxwin sbobet ufabet bandar
    bahis iddaa apuestas apostas scommesse wetten parissportifs pronostic turf zaklady sazky wedden stavki zerkalo vulkan freespins pokies gamble gambling rummy
    teenpatti satta matka nohu taixiu bocai caipiao jili pgslot
    ##### ##### ##### ###### ###### ####### ???### ??### ??#### ?#### ??### ???###
  usual: >-
    win lucky spin spins vegas royal bonus odds wager stake ace gold cash play hoki cuan raja dewa naga situs rtp
    88 888 777 168 138 303 99 77 4d 789 365
  filler: >-
    88 888 777 168 138 303 99 77 4d 789 365 24 7 123 vip online best top live mega super king royal star pro club
    asia indo id play go my 1 x ## ## ### ### ### ### ####
proxy:
  suffixes: com com com com net org io me xyz site online app pro info cc us lol
  telling: >-
    proxy proxies webproxy unblock unblocked unblocker vpn anonymizer hidemy hideip bypass socks5 shadowsocks v2ray
    unblockedgames
  usual: hide anonymous anon surf tunnel stealth incognito cloak mask ip browse
  filler: free web my fast best online site go pro 4u 24 now
adult:
  suffixes: com com com com com com net net org tv xxx xyz me cc top info pro club site fr de ru es it nl
  telling: >-
    porn porno porns pornos xxx sex sexe sexo seks sesso sexy hentai nude nudes naked milf
    fuck pussy boobs tits escort escorts erotic erotik erotique erotico fetish bdsm camgirls sexcam livesex nsfw
    rule34 jav bokep sikis putas caseros salope coquine libertin ficken titten troie neuken chudai onlyfap
  usual: >-
    adult amateur teen mature gay cam cams girls babes hot tube hardcore ass wife dirty nue chicas novinhas geile
  filler: free hd best top my tube hub videos video gratis gratuit online live 4k 24 69 18 x club
games:
  suffixes: com com com com com net net org io gg fr de es ru it pl com.br co.uk me online
  telling: >-
    games game gaming gamer gamers jeux jeu juegos jogos giochi spiele spelletjes igry gry oyun oyunlar jocuri
    arcade minecraft roblox fortnite pokemon mmorpg mmo warcraft solitaire mahjong sudoku tetris friv esports
    playstation xbox nintendo unblockedgames jeuxvideo videojuegos
  usual: >-
    play craft quest rpg clan guild legends heroes battle wars empire dragon puzzle pixel mods server league jouer
  filler: free online my best top fun flash 2 3d 24 123 gratuit gratis kostenlos zone world hub
phishing:
  suffixes: com com com net info xyz top icu online site shop live click sbs cfd cyou vip
  telling: >-
    verify-account secure-login signin account-update wallet-connect airdrop verificacion verifizierung
    connexion-securisee redelivery appleid paypal-secure
  usual: login secure verify account update support billing confirm wallet auth recovery refund compte cuenta konto
  filler: my online id help service center web portal 24 365 ## ###
